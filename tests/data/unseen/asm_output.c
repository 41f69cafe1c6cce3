/* targets: rv32imac; flags: -fno-ipa-ra */
/* Inline assembly gives its result in a callee-saved register that its text does not name. */
#ifndef OTHER
int ask(void) { register int answer asm("s2") = 4; asm volatile("call oracle" : "+r"(answer) :: "ra"); return answer + 1; }
#else
int ask(void);
asm(".text; .globl oracle\noracle: addi s2,s2,37; ret");
int run(void) { return ask() != 42; }
#endif
