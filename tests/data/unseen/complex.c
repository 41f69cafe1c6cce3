/* targets: pic32 */
#ifndef OTHER
_Complex double mk(double re, double im) { return __builtin_complex(re, im); }
#else
_Complex double mk(double, double);
int run(void) { union { _Complex double z; unsigned w[4]; } u = { mk(1.0, 2.0) }; return !(u.w[1] == 0x3ff00000 && u.w[3] == 0x40000000); }
#endif
