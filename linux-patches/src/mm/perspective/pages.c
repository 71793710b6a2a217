// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who owns each frame. A frame is in its owner's DSV at its direct-map address
 * and at every address where vmalloc maps it.
 */
#include <linux/highmem.h>
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/rcupdate.h>
#include <linux/vmalloc.h>

#include "internal.h"

/* By pfn. Whoever holds a frame may change its entry, and so may a dying owner. */
u16 *perspective_owners __ro_after_init;

static void set_owner(unsigned long pfn, unsigned int order, u16 id)
{
	unsigned long i;

	for (i = 0; i < 1UL << order; i++)
		WRITE_ONCE(perspective_owners[pfn + i], id);
}

/* Give unowned pages to @dom. Unless they are @clean, their last user left data in them. */
void perspective_give_pages(struct perspective_domain *dom, struct page *page,
			    unsigned int order, bool clean)
{
	unsigned long i, nr = 1UL << order, pfn = page_to_pfn(page);

	if (!clean && !perspective_fault(NO_ZEROING)) {
		for (i = 0; i < nr; i++)
			clear_highpage(page + i);
		this_cpu_add(dom->counters->pages_zeroed, nr);
	}
	set_owner(pfn, order, dom->id);
	dsvmt_grant_frames(&dom->dsv, pfn, order);
	/* A cached "outside" would hold the new owner's accesses. */
	perspective_invalidate_pages(dom, (unsigned long)pfn_to_kaddr(pfn), nr);
	this_cpu_add(dom->counters->pages_granted, nr);
}

static void revoke_frames(struct perspective_domain *dom, unsigned long pfn,
			  unsigned int order)
{
	if (perspective_fault(NO_REVOKE))
		return;
	dsvmt_revoke_frames(&dom->dsv, pfn, order);
	perspective_invalidate_pages(dom, (unsigned long)pfn_to_kaddr(pfn), 1UL << order);
}

/* Pages of one owner leave its DSV, on every core. */
void perspective_take_pages(struct page *page, unsigned int order)
{
	unsigned long id = 0, pfn = page_to_pfn(page);
	struct perspective_domain *dom;
	u16 owner;

	/* Cheaper than rcu_read_lock(), and synchronize_rcu() waits for it too. */
	rcu_read_lock_sched();
	owner = READ_ONCE(perspective_owners[pfn]);
	if (owner == OWNER_NONE)
		goto out;

	set_owner(pfn, order, OWNER_NONE);
	if (unlikely(owner == OWNER_EVERYONE)) {
		/* Pairs with the barrier in perspective_grant_everyones_frames(). */
		smp_mb();
		while ((dom = perspective_domain_next(&id)))
			revoke_frames(dom, pfn, order);
	} else {
		dom = perspective_domain_find(owner);
		if (dom)
			revoke_frames(dom, pfn, order);
	}
out:
	rcu_read_unlock_sched();
}

/* Before the copy: @dst may belong to whoever set the migration off. */
void perspective_migrate_pages(struct page *dst, struct page *src, unsigned int order)
{
	struct perspective_domain *dom;

	perspective_take_pages(dst, order);
	rcu_read_lock();
	dom = perspective_owner_of(page_to_pfn(src));
	if (dom && order < MAX_ORDER)
		perspective_give_pages(dom, dst, order, false);
	rcu_read_unlock();
}

/* A page from swap is no one's, until a task maps it and nobody shares it. */
void perspective_adopt_page(struct page *page)
{
	struct perspective_domain *dom = allocating_domain(GFP_KERNEL);

	if (dom && !PageCompound(page) &&
	    READ_ONCE(perspective_owners[page_to_pfn(page)]) == OWNER_NONE)
		perspective_give_pages(dom, page, 0, true);
}

void perspective_map_alias(unsigned long addr, unsigned long pfn)
{
	struct perspective_domain *dom;

	rcu_read_lock();
	dom = perspective_owner_of(pfn);
	if (dom && dsvmt_grant(&dom->dsv, addr, GFP_NOWAIT | __GFP_NOWARN | __GFP_UNOWNED))
		perspective_invalidate_pages(dom, addr, 1);
	rcu_read_unlock();
}

void perspective_unmap_alias(unsigned long addr, unsigned long pfn)
{
	struct perspective_domain *dom;

	rcu_read_lock();
	dom = perspective_owner_of(pfn);
	if (dom && !perspective_fault(KEEP_ALIASES)) {
		dsvmt_revoke(&dom->dsv, addr);
		perspective_invalidate_pages(dom, addr, 1);
	}
	rcu_read_unlock();
}

/* A stack from fork's per-CPU cache, already zeroed, passes to the forking domain. */
void perspective_reuse_stack(struct vm_struct *stack)
{
	struct perspective_domain *dom = allocating_domain(GFP_KERNEL);
	unsigned long addr, pfn;
	unsigned int i;

	if (perspective_fault(STACK_CACHE))
		return;
	for (i = 0; i < stack->nr_pages; i++) {
		addr = (unsigned long)stack->addr + i * PAGE_SIZE;
		pfn = page_to_pfn(stack->pages[i]);
		if (READ_ONCE(perspective_owners[pfn]) == (dom ? dom->id : OWNER_NONE))
			continue;

		perspective_unmap_alias(addr, pfn);
		perspective_take_pages(stack->pages[i], 0);
		if (dom) {
			perspective_give_pages(dom, stack->pages[i], 0, true);
			perspective_map_alias(addr, pfn);
		}
	}
}

/* @dom can no longer be found by its id, so its bitmap stands still. */
void perspective_disown_all(struct perspective_domain *dom)
{
	unsigned long pfn;

	if (!dom->dsv.frames)
		return;
	for_each_set_bit(pfn, dom->dsv.frames, max_pfn)
		cmpxchg(&perspective_owners[pfn], dom->id, OWNER_NONE);
}

int __init perspective_pages_init(void)
{
	if (max_pfn > BIT_ULL(PERSPECTIVE_WINDOW_SHIFT - PAGE_SHIFT))
		return -E2BIG;
	perspective_owners = kvcalloc(max_pfn, sizeof(*perspective_owners), GFP_KERNEL);
	return perspective_owners ? 0 : -ENOMEM;
}
