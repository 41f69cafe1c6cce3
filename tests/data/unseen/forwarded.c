/* targets: rv32imac pic32 arm9 */
/* A function that is declared void hands on whatever another returns. */
long long product(int, int);
#ifndef OTHER
void forward(void) { __builtin_return(__builtin_apply((void (*)())product, __builtin_apply_args(), 16)); }
#else
void forward(void);
long long product(int a, int b) { return (long long)a * b << 20; }
int run(void) { long long (*volatile f)(int, int) = (long long (*)(int, int))forward; return f(300, 70) != 21000LL << 20; }
#endif
