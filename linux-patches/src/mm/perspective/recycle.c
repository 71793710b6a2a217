// SPDX-License-Identifier: GPL-2.0-only
/*
 * The step "recycle". A page leaves its owner's DSV when it is freed, and nobody stores to
 * a free page. If it comes straight back to that owner, it holds only what that DSV had,
 * and needs no zeroing. The allocator hands out the pages freed last, so that is usual.
 */
#include <linux/memblock.h>
#include <linux/mm.h>

#include "internal.h"

/* By pfn: who had the frame when it was last freed. Every use of a frame ends there. */
static u16 *last_owners __ro_after_init;

/* The caller keeps @dom alive. It is NULL for pages of no domain. */
void perspective_note_last_owner(struct perspective_domain *dom, unsigned long pfn,
				 unsigned int order)
{
	unsigned long end = pfn + (1UL << order);

	for (; pfn < end; pfn++) {
		bool owned = dom && READ_ONCE(perspective_owners[pfn]) == dom->id;

		if (!perspective_fault(STALE_LAST_OWNER) || !last_owners[pfn])
			WRITE_ONCE(last_owners[pfn], owned ? dom->id : OWNER_NONE);
	}
}

/* For pages that the allocator has just handed out, before anything is stored in them. */
bool perspective_comes_back(struct perspective_domain *dom, struct page *page,
			    unsigned int order)
{
	unsigned long pfn = page_to_pfn(page), end = pfn + (1UL << order);

	if (!perspective_step(recycle))
		return false;
	for (; pfn < end; pfn++) {
		if (READ_ONCE(last_owners[pfn]) != dom->id)
			return false;
	}
	return true;
}

/* @dom can no longer be found. The next domain with its id must not inherit its pages. */
void perspective_forget_last_owner(struct perspective_domain *dom)
{
	unsigned long pfn;

	for (pfn = 0; pfn < max_pfn; pfn++) {
		if (READ_ONCE(last_owners[pfn]) == dom->id)
			cmpxchg(&last_owners[pfn], dom->id, OWNER_NONE);
	}
}

int __init perspective_recycle_init(void)
{
	last_owners = kvcalloc(max_pfn, sizeof(*last_owners), GFP_KERNEL);
	return last_owners ? 0 : -ENOMEM;
}
