/* targets: rv32imac; flags: -fno-omit-frame-pointer */
/* -fno-omit-frame-pointer: count the frames on the chain, as a panic handler does. */
int depth(void);
#ifndef OTHER
int log_it(int);
int inner(int x) { log_it(x); return depth() + 100; }
int inner2(int x) { int r = x > 0 ? depth() : log_it(x); return r + 100; }
#else
int inner(int), inner2(int); int log_it(int x) { return x; }
static void **root;
#if __riscv
#define UP(fp) ((void **)(fp)[-2])
#else
#define UP(fp) ((void **)(fp)[-1])
#endif
int depth(void) { asm volatile("" ::: 
#if __riscv
"ra"
#else
"lr"
#endif
); int n = 0; for (void **fp = __builtin_frame_address(0); fp != root; fp = UP(fp)) n++; return n; }
int run(void) { root = __builtin_frame_address(0); return (inner(1) != 102) + 2 * (inner2(1) != 102); }
#endif
