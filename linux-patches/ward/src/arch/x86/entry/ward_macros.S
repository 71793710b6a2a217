/* SPDX-License-Identifier: GPL-2.0-only */
/* Ward's part of entry_64.S. All of it needs the kernel's GS base. */
#include <linux/ward.h>

/* After PTI's switch on an entry from user mode. */
.macro WARD_END_VISIT scratch_reg:req
	movq	PER_CPU_VAR(ward_cpu), \scratch_reg
	movq	$0, WARD_CPU_VISIT(\scratch_reg)
.endm

/*
 * Stays in the restricted space if the system call in %rax starts there. Neither branch needs
 * a fence: one way has nothing to leak, and the other writes CR3, which serialises.
 */
.macro WARD_ENTER_SYSCALL scratch_reg:req
	cmpq	PER_CPU_VAR(cpu_tss_rw + TSS_sp1), %rax
	jae	.Lswitch_\@
	cmpb	$0, ward_starts_restricted(%rax)
	jne	.Lend_\@
.Lswitch_\@:
	SWITCH_TO_KERNEL_CR3 scratch_reg=\scratch_reg
	WARD_END_VISIT scratch_reg=\scratch_reg
	incq	WARD_CPU_DIRECT_CALLS(\scratch_reg)
.Lend_\@:
.endm

/* A call that never switched returns as if there were no mitigations. */
.macro WARD_SYSRET
	cmpb	$0, PER_CPU_VAR(ward_restricted)
	jne	ward_sysret
	call	ward_leave
.endm

/* IRET can fault, and that path is the full kernel's. */
.macro WARD_IRET
	cmpb	$0, PER_CPU_VAR(ward_restricted)
	je	.Lleave_\@
	call	ward_switch
.Lleave_\@:
	call	ward_leave
.endm

/*
 * Every handler runs in the full kernel. %rsp points to pt_regs. A fault on a kernel address
 * needs none: the access is tried again, and faults again if it is really at fault.
 */
.macro WARD_ENTER_HANDLER cfunc:req
	cmpb	$0, PER_CPU_VAR(ward_restricted)
	je	.Lend_\@
	movq	RIP(%rsp), %rsi
	.ifc \cfunc, exc_page_fault
		movl	$WARD_BY_FAULT, %edi
		movq	%cr2, %rbx
		movq	%rbx, %rdx
		call	ward_cross
		testq	%rbx, %rbx
		js	restore_regs_and_return_to_kernel
	.else
		movl	$WARD_BY_INTERRUPT, %edi
		xorl	%edx, %edx
		call	ward_cross
	.endif
.Lend_\@:
.endm
