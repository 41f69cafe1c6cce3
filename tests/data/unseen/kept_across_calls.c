/* targets: rv32imac pic32 arm9 */
/* GCC keeps values in scratch registers across calls whose callees it has seen, and across theirs in turn. */
#ifndef OTHER
__attribute__((noinline)) static int inner(int x) { return x * 2718 + 41; }
__attribute__((noinline)) static int middle(int x) { return inner(x) ^ 5; }
int outer(int a, int b, int c, int d) { return middle(a) + b * 3 + (c ^ d); }
#else
int outer(int, int, int, int);
int run(void) { return outer(2, 5, 6, 9) != ((2 * 2718 + 41) ^ 5) + 15 + 15; }
#endif
