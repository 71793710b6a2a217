/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The slow path of a site that is learning: count the branch, then take the retpoline.
 *
 * The site's stub has pushed its index. All registers are kept, since they are live
 * across a computed goto. The flags are not, and the site's cmp has changed them already.
 */
#include <linux/linkage.h>
#include <asm/nospec-branch.h>
#include <asm/percpu.h>
#include <asm/unwind_hints.h>

#include "internal.h"

#define KEY		PER_CPU_VAR(jumpswitch_samples)(%rdx)
#define CALLS		PER_CPU_VAR(jumpswitch_samples + 8)(%rdx)
#define MULTIPLIER	0x61c88647	/* as in hash_32() */

.macro LEARNER reg
	.balign	LEARNER_SIZE, 0xcc
.ifnc \reg, rsp	/* which no site uses, and whose thunk apply_retpolines() refuses */
	UNWIND_HINT_EMPTY
	push	%rdx
	push	%rax
	mov	%\reg, %rax
	mov	%eax, %eax
	mov	16(%rsp), %rdx
	shl	$32, %rdx
	or	%rdx, %rax

	/* Functions are aligned, so the low byte of an address says next to nothing. */
	imul	$MULTIPLIER, %rax, %rdx
	shr	$32, %rdx
	movzbl	%dl, %edx
	shl	$SAMPLE_SHIFT, %edx

	/*
	 * The first pair keeps its slot for the epoch. An interrupt or a migration can
	 * spoil a count, but a key is one word: no site is given another's target.
	 */
	cmp	%rax, KEY
	je	.Lcount\@
	cmpq	$0, KEY
	jne	.Ldone\@
	mov	%rax, KEY
.Lcount\@:
	incq	CALLS
.Ldone\@:
	pop	%rax
	pop	%rdx
	add	$8, %rsp
	JMP_NOSPEC \reg
.else
	int3
.endif
.endm

	.text
	.balign	LEARNER_SIZE
SYM_CODE_START(jumpswitch_learners)
#define GEN(reg) LEARNER reg
#include <asm/GEN-for-each-reg.h>
#undef GEN
SYM_CODE_END(jumpswitch_learners)
