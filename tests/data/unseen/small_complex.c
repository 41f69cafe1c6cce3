/* targets: pic32 arm9 */
/* Both parts of this result share one register, so the next one may hold a value across the call. */
#ifndef OTHER
__attribute__((noinline)) static _Complex short make(int *p) { *p = (int)p; return 0; }
int mix(int *p, int *q, int c) { int k = *q + 5; return (k * __imag__ make(p) + k) ^ c; }
#else
int mix(int *, int *, int), a, b = 20;
int run(void) { return mix(&a, &b, 0) != 25; }
#endif
