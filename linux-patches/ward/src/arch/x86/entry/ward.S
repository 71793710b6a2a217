/* SPDX-License-Identifier: GPL-2.0-only */
/* The ways out of the restricted space: to user mode, and to the full kernel. */
#include <linux/linkage.h>
#include <linux/ward.h>
#include <asm/alternative.h>
#include <asm/nospec-branch.h>

#include "calling.h"

	.section .entry.text, "ax"

SYM_CODE_START(ward_sysret)
	UNWIND_HINT_REGS
	incq	PER_CPU_VAR(ward_restricted_calls)
	POP_REGS
	movq	RSP-ORIG_RAX(%rsp), %rsp
	UNWIND_HINT_EMPTY
	swapgs
	sysretq
	int3
SYM_CODE_END(ward_sysret)

/*
 * The world switch, with interrupts off. Its arguments are ward_switched()'s. Nothing may use
 * the stack until it has been copied. An NMI does not: it has its own, and restores CR3.
 */
SYM_FUNC_START(ward_cross)
	movq	%rdi, %r8
	movq	%rsi, %r9
	SWITCH_TO_KERNEL_CR3 scratch_reg=%rax

	movq	PER_CPU_VAR(cpu_current_top_of_stack), %rcx
	subq	%rsp, %rcx
	movq	PER_CPU_VAR(ward_stack_end), %rsi
	subq	%rcx, %rsi
	movq	%rsp, %rdi
	shrl	$3, %ecx
	rep movsq

	movq	%r8, %rdi
	movq	%r9, %rsi
	jmp	ward_switched
SYM_FUNC_END(ward_cross)

/*
 * Switches on purpose, unless that has happened. It keeps every register, and so may be a
 * function's first instruction. A profile then has that function, and its caller.
 */
SYM_FUNC_START(ward_switch)
	pushfq
	cli
	cmpb	$0, PER_CPU_VAR(ward_restricted)
	je	1f
	.irp reg, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	pushq	%\reg
	.endr
	movl	$WARD_ON_PURPOSE, %edi
	movq	11*8(%rsp), %rsi
	movq	10*8(%rsp), %rdx
	call	ward_cross
	.irp reg, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	popq	%\reg
	.endr
1:	popfq
	RET
SYM_FUNC_END(ward_switch)
