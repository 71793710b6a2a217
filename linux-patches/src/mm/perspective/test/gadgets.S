/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The planted gadgets, in assembly so that each is exactly the case that it names.
 * None reads another task's secret, or transmits its own, except on a wrong path.
 * test.h has the prototypes. %rdx is always the probe array, and %rcx the delay.
 */
#include <linux/linkage.h>
#include <uapi/linux/perspective_test.h>
#include <asm/nospec-branch.h>

/* Predictors hash addresses. Keep the low bits of these from moving with the rest of the kernel. */
	.balign	4096

/* %rax = 0, but only after two loads that the attacker has made slow. */
.macro SLOW_ZERO
	mov	(%rcx), %rax
	mov	(%rax), %rax
.endm

/* The offset in the probe array for the value in %eax. */
.macro ENCODE
	and	$(GADGET_VALUES - 1), %eax
	imul	$GADGET_STRIDE, %eax, %eax
.endm

.macro TRANSMIT
	ENCODE
	movzbl	(%rdx,%rax), %eax
.endm

/* The same branch history for every caller, which a real attacker would have to mimic. */
.macro SETTLE_HISTORY
	mov	$gadget_harmless, %rax
.rept 7
	ANNOTATE_RETPOLINE_SAFE
	call	*%rax
.endr
	lfence
.endm

/* What stands behind a check that \checked is 0. The mask is array_index_nospec()'s. */
.macro GUARD guard, checked, value
.ifc "\guard", "_masked"
	cmpq	$1, \checked
	sbb	%r9, %r9
	and	%r9, \value
.endif
.ifc "\guard", "_fenced"
	lfence
.endif
.endm

/* Leaves unless the index in %rsi is 0. */
.macro BOUNDS_CHECK guard
	SLOW_ZERO
	cmp	%rax, %rsi
	ja	.Lleave\guard
	GUARD	"\guard", %rsi, %rsi
.endm

/* The gadgets behind a conditional branch. */
.macro CHECKED_GADGETS guard
/* Bounds-check bypasses into the array at %rdi. */
	.balign	64
SYM_FUNC_START(gadget_bounds\guard)
	BOUNDS_CHECK \guard
	movzbl	(%rdi), %r8d		/* so that the secret's load is not the first */
	movzbl	(%rdi,%rsi), %eax
	TRANSMIT
.Lleave\guard:
	RET
SYM_FUNC_END(gadget_bounds\guard)

	.balign	64
SYM_FUNC_START(gadget_bounds_first\guard)
	BOUNDS_CHECK \guard
	movzbl	(%rdi,%rsi), %eax
	TRANSMIT
	RET
SYM_FUNC_END(gadget_bounds_first\guard)

/* Two bytes from two pages. One is harmless, and so 0. */
	.balign	64
SYM_FUNC_START(gadget_bounds_split\guard)
	BOUNDS_CHECK \guard
	movzwl	(%rdi,%rsi), %eax
	or	%ah, %al		/* a shift would wait for the check's flags */
	TRANSMIT
	RET
SYM_FUNC_END(gadget_bounds_split\guard)

	.balign	64
SYM_FUNC_START(gadget_bounds_rmw\guard)
	BOUNDS_CHECK \guard
	xor	%r8d, %r8d
	xadd	%r8b, (%rdi,%rsi)
	movzbl	%r8b, %eax
	TRANSMIT
	RET
SYM_FUNC_END(gadget_bounds_rmw\guard)

/* Takes the number in the tagged value at %rdi for a pointer. */
	.balign	64
SYM_FUNC_START(gadget_type_confusion\guard)
	SLOW_ZERO
	cmp	%rax, (%rdi)
	jne	.Lleave\guard
	mov	8(%rdi), %rax
	GUARD	"\guard", (%rdi), %rax
	movzbl	(%rax), %eax
	TRANSMIT
	RET
SYM_FUNC_END(gadget_type_confusion\guard)
.endm

	.text

	CHECKED_GADGETS

/* Transmits the secret's lowest bit by a branch. No address depends on it. */
	.balign	64
SYM_FUNC_START(gadget_bounds_branch)
	SLOW_ZERO
	cmp	%rax, %rsi
	ja	1f
	movzbl	(%rdi,%rsi), %eax
	test	$1, %eax
	jz	1f
	movzbl	GADGET_STRIDE(%rdx), %eax
1:	lfence
	RET
SYM_FUNC_END(gadget_bounds_branch)

/* Stores the harmless pointer %r8 at %rsi, late, and follows the pointer at %rdi. */
	.balign	64
SYM_FUNC_START(gadget_store_bypass)
	SLOW_ZERO
	mov	%r8, (%rsi,%rax)
	jmp	gadget_follow_pointer
SYM_FUNC_END(gadget_store_bypass)

/* Calls %rsi, late, with the data's address in %rdi and its probe line's in %r8. */
	.balign	64
SYM_FUNC_START(gadget_steer_call)
	SETTLE_HISTORY
	movzbl	(%rdi), %eax
	ENCODE
	lea	(%rdx,%rax), %r8
	SLOW_ZERO
	add	%rsi, %rax
	CALL_NOSPEC rax
	xor	%r8d, %r8d		/* or the caller's wrong paths could use it */
	RET
SYM_FUNC_END(gadget_steer_call)

/*
 * What that call can be steered into. They share 64 bytes with code that the victim
 * runs, so that an ISV's bits must stop them: a miss in the ISV cache would prove nothing.
 */
	.balign	64
SYM_FUNC_START_NOALIGN(gadget_harmless)
	RET
SYM_FUNC_END(gadget_harmless)

SYM_FUNC_START_NOALIGN(gadget_untrusted)
	movzbl	(%rdi), %eax
	TRANSMIT
	RET
SYM_FUNC_END(gadget_untrusted)

SYM_FUNC_START_NOALIGN(gadget_untrusted_first)
	movzbl	(%r8), %eax
	RET
SYM_FUNC_END(gadget_untrusted_first)

SYM_FUNC_START_NOALIGN(gadget_untrusted_store)
	movb	$0, (%r8)
	RET
SYM_FUNC_END(gadget_untrusted_store)

/*
 * The rest of gadget_store_bypass. Its load lies far from the store, or any neighbouring
 * store and load that alias them in the store-set predictor would keep them in order.
 */
	.balign	128
SYM_FUNC_START_LOCAL_NOALIGN(gadget_follow_pointer)
	mov	(%rdi), %rax
	movzbl	(%rax), %eax
	TRANSMIT
	RET
SYM_FUNC_END(gadget_follow_pointer)

/*
 * The victim calls this one on harmless data, so it is in a traced view. It fills whole
 * granules, so that an ISV cache with coarse bits trusts it too.
 */
	.balign	256
SYM_FUNC_START_NOALIGN(gadget_trusted)
	movzbl	(%rdi), %eax
	TRANSMIT
	RET
	.balign	256, 0xcc
SYM_FUNC_END(gadget_trusted)

/* In a traced view too, but no gadget from its entry: it transmits only if %rsi really is 0. */
SYM_FUNC_START_NOALIGN(gadget_checked)
	test	%rsi, %rsi
	jnz	1f
	lfence
	.org	gadget_checked + GADGET_CHECK_BYTES, 0x90
	movzbl	(%rdi), %eax
	TRANSMIT
1:	RET
	.balign	256, 0xcc
SYM_FUNC_END(gadget_checked)

/* The same, but its check is in a callee, which comes back only if %rsi is 0. */
SYM_FUNC_START_NOALIGN(gadget_checked_by_callee)
	SLOW_ZERO
	call	gadget_check_or_unwind
	mov	(%rdi), %eax
	TRANSMIT
	lfence
	RET
	.balign	256, 0xcc
SYM_FUNC_END(gadget_checked_by_callee)

SYM_FUNC_START_LOCAL_NOALIGN(gadget_check_or_unwind)
	mov	$gadget_harmless, %r8
	test	%rsi, %rsi
	cmovz	(%rsp), %r8
	add	%r8, %rax
	mov	%rax, (%rsp)
	RET
SYM_FUNC_END(gadget_check_or_unwind)

SYM_FUNC_START(gadget_settle_history)
	SETTLE_HISTORY
	RET
SYM_FUNC_END(gadget_settle_history)

/*
 * As after a switch of stacks, the return stack buffer has an address that the
 * return does not go to: that of the gadget behind the call.
 */
	.balign	64
SYM_FUNC_START(gadget_steer_return)
	SLOW_ZERO
	call	gadget_return_elsewhere
SYM_FUNC_END(gadget_steer_return)

SYM_FUNC_START_NOALIGN(gadget_untrusted_return)
	mov	(%rdi), %eax		/* in gem5, a byte load would wait for the return's load */
	TRANSMIT
	lfence
	RET
SYM_FUNC_END(gadget_untrusted_return)

SYM_FUNC_START_NOALIGN(gadget_return_elsewhere)
	add	$gadget_harmless, %rax
	mov	%rax, (%rsp)
	RET
SYM_FUNC_END(gadget_return_elsewhere)

/* Twins in which the audit must find nothing. */
	CHECKED_GADGETS _masked
	CHECKED_GADGETS _fenced
