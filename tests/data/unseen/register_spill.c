/* targets: rv32imac pic32 esp8266 */
/* As a conservative collector does: force the callee-saved registers onto the stack, then scan it. */
int scan(void);
#ifndef OTHER
int collect(void) { __builtin_unwind_init(); return scan() + 1; }
#else
int collect(void); static unsigned *base;
int scan(void) { int n = 0; for (volatile unsigned *p = __builtin_frame_address(0); p < base; p++) n += *p == 0x5eed1234; return n; }
#if __riscv
#define REG "s7"
#elif __mips__
#define REG "$22"
#elif __arm__
#define REG "r6"
#else
#define REG "a14"
#endif
int run(void) { unsigned mark; base = &mark; register unsigned live asm(REG) = 0x5eed1234; asm volatile("" : "+r"(live)); int n = collect(); asm volatile("" : "+r"(live)); return n < 2; }
#endif
