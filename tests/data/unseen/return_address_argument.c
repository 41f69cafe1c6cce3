/* targets: rv32imac pic32 arm9 */
/* The return address is passed on the stack, where it looks like a save. */
int last(int, int, int, int, int, int, int, int, void *);
#ifndef OTHER
void *who(int x) { void *const from = __builtin_return_address(0); return last(x, 1, 2, 3, 4, 5, 6, 7, from) ? from : 0; }
#else
void *who(int);
static void *seen;
int last(int a, int b, int c, int d, int e, int f, int g, int h, void *from) { seen = from; return 1; }
int run(void) { void *const from = who(1); return from != seen || !from; }
#endif
