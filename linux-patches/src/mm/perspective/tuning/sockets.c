// SPDX-License-Identifier: GPL-2.0-only
/*
 * While TCP handles a packet for a socket, the softirq works for the socket's owner.
 * What it allocates is that domain's, and so is the stack that it runs on.
 * A softirq is an RCU read-side section, so that domain cannot be freed meanwhile.
 */
#include <linux/mm.h>
#include <linux/rcupdate.h>
#include <linux/vmalloc.h>
#include <net/tcp.h>

#include "../internal.h"

#define SOCK_PASSED	(BITS_PER_LONG - 1)	/* far above enum sock_flags */
#define INTERRUPT_FRAME_ROOM	2048

DEFINE_PER_CPU(struct perspective_domain *, perspective_receiver);

/* It may now serve another domain than the one that made it. Its children inherit this. */
void perspective_socket_passed(struct sock *sk)
{
	set_bit(SOCK_PASSED, &sk->sk_flags);
}

void perspective_receive_for(const struct sock *sk)
{
	static struct perspective_domain *last;
	struct perspective_domain *dom = NULL;

	if (sk->sk_state == TCP_NEW_SYN_RECV)
		sk = inet_reqsk(sk)->rsk_listener;
	if (!sk_fullsock(sk) || !test_bit(SOCK_PASSED, &sk->sk_flags))
		dom = perspective_owner_of(PHYS_PFN(__pa(sk)));
	if (perspective_fault(LAST_RECEIVER))
		swap(dom, last);
	this_cpu_write(perspective_receiver, dom);
}

void perspective_received(void)
{
	this_cpu_write(perspective_receiver, NULL);
}

/* An interrupt would stay on whatever stack it finds. Send it back to the one that we leave. */
static int receive_on(void *stack, struct sock *sk, struct sk_buff *skb)
{
	void *interrupt_stack = this_cpu_read(hardirq_stack_ptr);
	bool on_interrupt_stack = this_cpu_read(hardirq_stack_inuse);
	int ret;

	if (on_interrupt_stack) {
		this_cpu_write(hardirq_stack_ptr, (void *)current_stack_pointer - INTERRUPT_FRAME_ROOM);
		this_cpu_write(hardirq_stack_inuse, false);
	}
	ret = tcp_v4_do_rcv_on_stack(sk, skb, stack + THREAD_SIZE);
	this_cpu_write(hardirq_stack_inuse, on_interrupt_stack);
	this_cpu_write(hardirq_stack_ptr, interrupt_stack);
	return ret;
}

int perspective_tcp_receive(struct sock *sk, struct sk_buff *skb)
{
	struct perspective_domain *dom = this_cpu_read(perspective_receiver);
	void **slot = dom ? &dom->receive_stacks[smp_processor_id()] : NULL;
	void *stack = slot ? READ_ONCE(*slot) : NULL;
	int ret;

	if (!stack)
		return tcp_v4_do_rcv(sk, skb);
	/* Taken while in use, since a redirected reply can be received before this returns. */
	WRITE_ONCE(*slot, NULL);
	ret = receive_on(stack, sk, skb);
	WRITE_ONCE(*slot, stack);
	return ret;
}

/* In vmalloc space, for the guard pages. */
int perspective_sockets_create(struct perspective_domain *dom)
{
	struct page *page;
	void *stack, *addr;
	int cpu;

	for_each_possible_cpu(cpu) {
		stack = __vmalloc(THREAD_SIZE, GFP_PERSPECTIVE | __GFP_ZERO);
		if (!stack)
			return -ENOMEM;
		for (addr = stack; addr < stack + THREAD_SIZE; addr += PAGE_SIZE) {
			page = vmalloc_to_page(addr);
			perspective_give_pages(dom, page, 0, true);
			perspective_map_alias((unsigned long)addr, page_to_pfn(page));
		}
		WRITE_ONCE(dom->receive_stacks[cpu], stack);
	}
	return 0;
}

/* Also undoes a perspective_sockets_create() that failed or never ran. */
void perspective_sockets_destroy(struct perspective_domain *dom)
{
	int cpu;

	for_each_possible_cpu(cpu)
		vfree(dom->receive_stacks[cpu]);
}
