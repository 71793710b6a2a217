// SPDX-License-Identifier: GPL-2.0-only
/*
 * While TCP handles a packet for a socket, what the softirq allocates is the socket owner's.
 * A softirq is an RCU read-side section, so that domain cannot be freed meanwhile.
 */
#include <linux/mm.h>
#include <net/tcp.h>

#include "../internal.h"

DEFINE_PER_CPU(struct perspective_domain *, perspective_receiver);

void perspective_receive_for(const struct sock *sk)
{
	static struct perspective_domain *last;
	struct perspective_domain *dom = NULL;

	if (sk->sk_state == TCP_NEW_SYN_RECV)
		sk = inet_reqsk(sk)->rsk_listener;
	if (!sk_fullsock(sk) || !perspective_socket_was_passed(sk))
		dom = perspective_owner_of(PHYS_PFN(__pa(sk)));
	if (perspective_fault(LAST_RECEIVER))
		swap(dom, last);
	this_cpu_write(perspective_receiver, dom);
}

void perspective_received(void)
{
	this_cpu_write(perspective_receiver, NULL);
}
