// SPDX-License-Identifier: GPL-2.0-only
/*
 * While TCP handles a packet for a socket, the softirq works for the socket's owner.
 * A softirq is an RCU read-side section, so that domain cannot be freed meanwhile.
 */
#include <linux/mm.h>
#include <linux/rcupdate.h>

#include "../internal.h"

DEFINE_PER_CPU(struct perspective_domain *, perspective_receiver);

void perspective_receive_for(const void *socket)
{
	static struct perspective_domain *last;
	struct perspective_domain *dom = perspective_owner_of(PHYS_PFN(__pa(socket)));

	if (perspective_fault(LAST_RECEIVER))
		swap(dom, last);
	this_cpu_write(perspective_receiver, dom);
}

void perspective_received(void)
{
	this_cpu_write(perspective_receiver, NULL);
}
