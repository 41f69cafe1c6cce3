/* The entry point for Linux user mode: exit(run()). */
	.text
	.globl _start, __start
	.balign 4
#if defined __mips__
__start: addiu $sp,$sp,-32; jal run; move $4,$2; li $2,4001; syscall
#elif defined __riscv
#ifdef __riscv_32e
#define NUMBER t0
#else
#define NUMBER a7
#endif
	.option norelax
_start: la gp,__global_pointer$; call run; li NUMBER,93; ecall
#elif defined __ARM_ARCH_PROFILE && __ARM_ARCH_PROFILE == 'M'
	.syntax unified
	.thumb_func
_start: bl run; movs r7,#1; svc 0
#elif defined __arm__
	.arm
_start: bl run; mov r7,#1; svc 0
#elif defined __XTENSA__
_start: call0 run; mov a6,a2; movi a2,118; syscall
#endif
