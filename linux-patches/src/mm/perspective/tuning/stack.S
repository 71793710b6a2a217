/* SPDX-License-Identifier: GPL-2.0-only */
#include <linux/linkage.h>

/* int tcp_v4_do_rcv_on_stack(struct sock *sk, struct sk_buff *skb, void *stack_top) */
SYM_FUNC_START(tcp_v4_do_rcv_on_stack)
	push	%rbp
	mov	%rsp, %rbp
	mov	%rdx, %rsp
	call	tcp_v4_do_rcv
	mov	%rbp, %rsp
	pop	%rbp
	RET
SYM_FUNC_END(tcp_v4_do_rcv_on_stack)
