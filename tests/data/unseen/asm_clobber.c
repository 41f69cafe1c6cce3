/* targets: rv32imac */
/* RV32. Inline assembly calls a routine that changes s1, and says so in its clobber list. */
#ifndef OTHER
int clob(int x) { asm volatile("call helper" ::: "s1", "ra"); return x; }
#else
int clob(int);
asm(".text; .globl helper\nhelper: li s1,0; ret");
int run(void) { register int keep asm("s1") = 7; asm volatile("" : "+r"(keep)); clob(1); asm volatile("" : "+r"(keep)); return keep != 7; }
#endif
