// SPDX-License-Identifier: GPL-2.0-only
/*
 * The step "receive". TCP handles a packet on a stack of the domain that holds the socket,
 * as Linux does anyway when the packet has had to wait for the socket's lock.
 * A softirq is an RCU read-side section, so that domain cannot be freed meanwhile.
 */
#include <linux/mm.h>
#include <linux/rcupdate.h>
#include <linux/vmalloc.h>
#include <net/tcp.h>

#include "internal.h"

#define SOCK_PASSED	(BITS_PER_LONG - 1)	/* far above enum sock_flags */
#define INTERRUPT_FRAME_ROOM	2048

/* It may now serve another domain than the one that made it. Its children inherit this. */
void perspective_socket_passed(struct sock *sk)
{
	set_bit(SOCK_PASSED, &sk->sk_flags);
}

bool perspective_socket_was_passed(const struct sock *sk)
{
	return test_bit(SOCK_PASSED, &sk->sk_flags);
}

/* Whoever made or accepted a socket allocated its inode, which RCU keeps alive. */
static struct perspective_domain *holder_of(const struct sock *sk)
{
	struct socket *inode = READ_ONCE(sk->sk_socket);

	if (perspective_fault(RECEIVE_FOR_CURRENT))
		return current->perspective_domain;
	if (perspective_tuned(sockets))
		return this_cpu_read(perspective_receiver);
	if (!inode || perspective_socket_was_passed(sk))
		return NULL;
	return perspective_owner_of(PHYS_PFN(__pa(inode)));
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
	struct perspective_domain *dom = holder_of(sk);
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
int perspective_receive_create(struct perspective_domain *dom)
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

/* Also undoes a perspective_receive_create() that failed or never ran. */
void perspective_receive_destroy(struct perspective_domain *dom)
{
	int cpu;

	for_each_possible_cpu(cpu)
		vfree(dom->receive_stacks[cpu]);
}
