/* Start-up code for a board of QEMU's in each family. It calls run(), and has a timer's interrupt call on_timer(). */
	.section .vectors, "ax"
	.globl _start
#if defined(__mips__)
_start:	la $sp, stack_end
	la $t0, _start
	mtc0 $t0, $15, 1	/* EBase */
	mtc0 $zero, $12		/* Status */
	jal run
	.org 0x180
	j on_timer
#elif defined(__riscv)
	.option norelax
_start:	la gp, __global_pointer$
	la sp, stack_end
	la t0, vector
	csrw mtvec, t0
#ifdef __riscv_flen
	/* The FPU starts switched off, and a handler saves its registers. */
	li t0, 1 << 13
	csrs mstatus, t0
#endif
	call run
	.balign 4
vector:	j on_timer
#elif __ARM_ARCH_PROFILE == 'M'
	.syntax unified
	.word stack_end, _start
	.org 4 * 15
	.word on_timer
	.thumb_func
_start:	bl run
#elif defined(__arm__)
	.arm
_start:	b reset
	.org 0x18
	b on_timer
reset:	msr cpsr_c, #0xd2
	ldr sp, =stack_end
	msr cpsr_c, #0xd3
	ldr sp, =stack_end - 1024
	bl run
/* A handler has a stack of its own. */
	.globl interrupted_stack
	.type interrupted_stack, %function
interrupted_stack:
	msr cpsr_c, #0xd3
	mov r0, sp
	msr cpsr_c, #0xd2
	bx lr
#elif defined(__XTENSA__)
vectors:
	.org 0x50
	j entry
	.text
	.align 4
_start:	movi a1, stack_end
	movi a2, vectors
	wsr.vecbase a2
	call0 run
/* GCC cannot write a handler here. */
entry:	addi a1, a1, -64
	.irp n, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
	s32i a\n, a1, 4 * \n
	.endr
	rsr.sar a2
	s32i a2, a1, 4
	call0 on_timer
	l32i a2, a1, 4
	wsr.sar a2
	.irp n, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
	l32i a\n, a1, 4 * \n
	.endr
	addi a1, a1, 64
	rfe
#endif

	.bss
	.balign 16
	.space 4096
stack_end:
