/* SPDX-License-Identifier: GPL-2.0-only */
#include <linux/linkage.h>

/*
 * int tcp_v4_do_rcv_on_stack(struct sock *sk, struct sk_buff *skb, void *stack_top)
 * The callers' registers stay behind, or TCP would save them on the domain's stack.
 */
SYM_FUNC_START(tcp_v4_do_rcv_on_stack)
	push	%rbp
	mov	%rsp, %rbp
	.irp	reg, rbx, r12, r13, r14, r15
	push	%\reg
	.endr
	.irp	reg, eax, ebx, ecx, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
	xor	%\reg, %\reg
	.endr
	mov	%rdx, %rsp
	call	tcp_v4_do_rcv
	lea	-5 * 8(%rbp), %rsp
	.irp	reg, r15, r14, r13, r12, rbx
	pop	%\reg
	.endr
	pop	%rbp
	RET
SYM_FUNC_END(tcp_v4_do_rcv_on_stack)
