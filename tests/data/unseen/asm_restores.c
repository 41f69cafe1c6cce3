/* targets: arm9 */
/* Inline assembly restores the register that it borrows, so GCC keeps a value there across the call. */
#ifndef OTHER
__attribute__((noinline)) static unsigned scale(unsigned x) { asm volatile("push {r1}; mov r1, #0; pop {r1}"); return x * 1234567; }
unsigned sum(unsigned a, unsigned b) { return scale(a) + b; }
#else
unsigned sum(unsigned, unsigned);
int run(void) { return sum(1, 20) != 1234587; }
#endif
