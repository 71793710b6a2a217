/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sequences that harden= chooses from. Linux's own retpolines end in a jump to the
 * return thunk, so with both hardenings an indirect branch would pay for two.
 */
#include <linux/linkage.h>
#include <asm/nospec-branch.h>
#include <asm/unwind_hints.h>

	.section .text..__x86.indirect_thunk, "ax"

/* The next return is predicted to go to a loop that does nothing. */
.macro SET_TRAP
	ANNOTATE_INTRA_FUNCTION_CALL
	call	.Lset_\@
.Ltrap_\@:
	UNWIND_HINT_EMPTY
	pause
	lfence
	jmp	.Ltrap_\@
.Lset_\@:
.endm

/* When fenced, it takes its address from a store of its own, where none can be injected. */
.macro RETURN fenced
	UNWIND_HINT_FUNC
.if \fenced
	notq	(%rsp)
	notq	(%rsp)
	lfence
.endif
	ANNOTATE_UNRET_SAFE
	ret
	int3
.endm

.macro RETPOLINE reg, fenced=0
	SET_TRAP
	mov	%\reg, (%rsp)
	RETURN	\fenced
.endm

.macro FENCED_RETPOLINE reg
	RETPOLINE \reg, 1
.endm

.macro FENCED_JUMP reg
	lfence
	ANNOTATE_RETPOLINE_SAFE
	jmp	*%\reg
	int3
.endm

.macro THUNKS sequence
.irp reg, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	UNWIND_HINT_EMPTY
	\sequence \reg
	.balign	RETPOLINE_THUNK_SIZE, 0xcc
.endr
.endm

.macro RETURN_RETPOLINE fenced
	UNWIND_HINT_FUNC
	SET_TRAP
	lea	8(%rsp), %rsp
	RETURN	\fenced
.endm

	.balign	128, 0xcc
SYM_CODE_START(retpoline_array)
	THUNKS	RETPOLINE
SYM_CODE_END(retpoline_array)

SYM_CODE_START(fenced_retpoline_array)
	THUNKS	FENCED_RETPOLINE
SYM_CODE_END(fenced_retpoline_array)

SYM_CODE_START(fenced_jump_array)
	THUNKS	FENCED_JUMP
SYM_CODE_END(fenced_jump_array)

SYM_CODE_START(return_retpoline)
	RETURN_RETPOLINE 0
SYM_CODE_END(return_retpoline)

SYM_CODE_START(fenced_return_retpoline)
	RETURN_RETPOLINE 1
SYM_CODE_END(fenced_return_retpoline)

SYM_CODE_START(fenced_return)
	RETURN	1
SYM_CODE_END(fenced_return)
	.balign	128, 0xcc
