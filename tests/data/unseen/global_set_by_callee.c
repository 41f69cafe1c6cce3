/* targets: rv32imac pic32 esp8266 */
/* A callee changes a global register variable, so its value is not known after the call. */
#if __riscv
register int depth asm("s5");
#elif __mips__
register int depth asm("$22");
#else
register int depth asm("a14");
#endif
void descend(void);
#ifndef OTHER
int measure(int x) { depth = x; descend(); return depth - x; }
#else
int measure(int);
void descend(void) { depth += 3; }
int run(void) { return measure(5) != 3; }
#endif
