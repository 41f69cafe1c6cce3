/* targets: rv32imac pic32 arm9 cortex-m0 esp8266; flags: -DNAME=save_context */
/* Standard C: a volatile local keeps its last value after longjmp. */
#ifndef NAME
#define NAME setjmp
#endif
typedef long long jmp_buf[32];
int NAME(jmp_buf) __attribute__((returns_twice));
void longjmp(jmp_buf, int) __attribute__((noreturn));
extern jmp_buf env; void step(int);
#ifndef OTHER
int attempt(void) {
  volatile int stage = 0;
  if (NAME(env)) return stage;
  stage = 1; step(stage);
  stage = 2; step(stage);   /* jumps back */
  stage = 3; step(stage);
  return -1;
}
#else
jmp_buf env; int attempt(void);
void step(int n) { if (n == 2) longjmp(env, 1); }
int run(void) { return attempt() != 2; }
#define S2(x) #x
#define S(x) S2(x)
#if __riscv
#define ALL(op) op " ra,0(a0);" op " sp,4(a0);" op " s0,8(a0);" op " s1,12(a0);" op " s2,16(a0);" op " s3,20(a0);"
asm(".text; .globl " S(NAME) ",longjmp\n" S(NAME) ": " ALL("sw") "li a0,0; ret\nlongjmp: " ALL("lw") "mv a0,a1; ret");
#elif __mips__
#define ALL(op) op " $31,0($4);" op " $sp,4($4);" op " $16,8($4);" op " $17,12($4);" op " $18,16($4);" op " $fp,20($4);"
asm(".text; .globl " S(NAME) ",longjmp\n" S(NAME) ": " ALL("sw") "li $2,0; jr $31\nlongjmp: " ALL("lw") "move $2,$5; jr $31");
#elif __arm__
asm(".text; .syntax unified; .globl " S(NAME) ",longjmp; .type " S(NAME) ",%function; .type longjmp,%function\n" S(NAME) ": mov r2,sp; mov r3,lr; stmia r0!,{r2-r7}; movs r0,#0; bx lr\nlongjmp: ldmia r0!,{r2-r7}; mov sp,r2; movs r0,r1; bx r3");
#else
#define ALL(op) op " a0,a2,0;" op " a1,a2,4;" op " a12,a2,8;" op " a13,a2,12;" op " a14,a2,16;" op " a15,a2,20;"
asm(".text; .globl " S(NAME) ",longjmp; .align 4\n" S(NAME) ": " ALL("s32i") "movi a2,0; ret; .align 4\nlongjmp: " ALL("l32i") "mov a2,a3; ret");
#endif
#endif
