/* The entry point, which exits with main(), and write_out(text, length), for Linux user mode and `whittle run`. */
	.text
	.globl _start, write_out
	.type _start, %function
	.type write_out, %function
#if defined(__mips__)
_start:	la $gp, _gp
	addiu $sp, $sp, -16
	jal main
	move $a0, $v0
	li $v0, 4001
	syscall
write_out:
	move $a2, $a1
	move $a1, $a0
	li $a0, 1
	li $v0, 4004
	syscall
	jr $ra
#elif defined(__riscv)
#ifdef __riscv_32e
#define NUMBER t0
#else
#define NUMBER a7
#endif
	.option norelax
_start:	la gp, __global_pointer$
	call main
	li NUMBER, 93
	ecall
write_out:
	mv a2, a1
	mv a1, a0
	li a0, 1
	li NUMBER, 64
	ecall
	ret
#elif defined(__arm__)
#if __ARM_ARCH_PROFILE == 'M'
	.syntax unified
	.thumb
#else
	.arm
#endif
_start:	bl main
	mov r7, #1
	svc 0
write_out:
	mov ip, r7
	mov r2, r1
	mov r1, r0
	mov r0, #1
	mov r7, #4
	svc 0
	mov r7, ip
	bx lr
#elif defined(__XTENSA__)
	.align 4
_start:	call0 main
	mov a6, a2
	movi a2, 118
	syscall
	.align 4
write_out:
	mov a4, a3
	mov a3, a2
	movi a6, 1
	movi a2, 13
	syscall
	ret
#endif
