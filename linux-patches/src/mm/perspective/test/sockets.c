// SPDX-License-Identifier: GPL-2.0-only
/* A connection from the attacker to the victim, on the attacker's loopback. */
#include <linux/in.h>
#include <linux/net.h>
#include <linux/nsproxy.h>
#include <net/tcp.h>

#include "test.h"

static struct socket *attackers_socket;

int gadget_lend_socket(void)
{
	return sock_create_kern(current->nsproxy->net_ns, AF_INET, SOCK_STREAM, 0,
				&attackers_socket);
}

/*
 * The victim's end. The softirq makes that socket for the handshake's last packet,
 * straight after one for the attacker's socket.
 */
static struct sock *accept_attacker(void)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(1),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	struct socket *listener, *accepted;

	if (sock_create_kern(sock_net(attackers_socket->sk), AF_INET, SOCK_STREAM, 0, &listener) ||
	    kernel_bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    kernel_listen(listener, 1) ||
	    kernel_connect(attackers_socket, (struct sockaddr *)&address, sizeof(address), 0) ||
	    kernel_accept(listener, &accepted, 0))
		return NULL;
	return accepted->sk;
}

/* A byte that TCP does not use, in the victim's end. */
u8 *gadget_accept_socket(void)
{
	struct sock *sk = accept_attacker();

	return sk ? (u8 *)&sk->sk_peek_off : NULL;
}

/* So far down the stack that no later call overwrites it. */
static void spill(struct sock *sk)
{
	gadget_place_secret((u8 *)current_stack_pointer - THREAD_SIZE / 2, (u8 *)&sk->sk_peek_off);
}

int gadget_spill_on_receipt(void)
{
	struct sock *sk = accept_attacker();

	if (!sk)
		return -ENOMEM;
	sk->sk_data_ready = spill;
	sk->sk_peek_off = 0;
	gadget_copy_secret((u8 *)&sk->sk_peek_off, gadget_source);
	return 0;
}

int gadget_send(void)
{
	struct kvec byte = { .iov_base = "", .iov_len = 1 };
	struct msghdr message = {};

	return min(kernel_sendmsg(attackers_socket, &message, &byte, 1, 1), 0);
}
