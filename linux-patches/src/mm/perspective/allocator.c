// SPDX-License-Identifier: GPL-2.0-only
/* The page allocator's two hooks. */
#include <linux/mm.h>
#include <linux/rcupdate.h>

#include "internal.h"

void perspective_alloc_pages(struct page *page, unsigned int order, gfp_t gfp)
{
	struct perspective_domain *dom = allocating_domain(gfp);
	bool zeroed = want_init_on_alloc(gfp) || want_init_on_free();

	if (perspective_tuned(pool)) {
		perspective_pool_claim(dom, page, order, zeroed);
		return;
	}
	perspective_check_new_frames(page_to_pfn(page), order);
	if (dom)
		perspective_give_pages(dom, page, order,
				       zeroed || perspective_comes_back(dom, page, order));
}

void perspective_free_pages(struct page *page, unsigned int order)
{
	unsigned long pfn = page_to_pfn(page);

	if (perspective_tuned(pool))
		return;
	if (perspective_step(recycle)) {
		rcu_read_lock_sched();
		perspective_note_last_owner(perspective_owner_of(pfn), pfn, order);
		rcu_read_unlock_sched();
	}
	perspective_take_pages(page, order);
}
