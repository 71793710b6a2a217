// SPDX-License-Identifier: GPL-2.0-only
/*
 * A free page stays with its last owner, whose data is all that it holds, until it is
 * allocated to someone else. The allocator hands out the pages freed last, so a domain
 * mostly gets its own back, and those need no zeroing and no invalidation.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "../../slab.h"
#include "../internal.h"

/* Free blocks merge whoever owns them, so the halves of one can differ. */
static bool has_one_owner(unsigned long pfn, unsigned int order)
{
	unsigned long i;

	for (i = 1; i < 1UL << order; i++) {
		if (READ_ONCE(perspective_owners[pfn + i]) != READ_ONCE(perspective_owners[pfn]))
			return false;
	}
	return true;
}

/* Newly allocated pages pass to @dom, or to no one, before anything is stored in them. */
void perspective_pool_claim(struct perspective_domain *dom, struct page *page,
			    unsigned int order, bool zeroed)
{
	unsigned long pfn = page_to_pfn(page);
	unsigned int run = has_one_owner(pfn, order) ? order : 0;
	u16 id = dom ? dom->id : OWNER_NONE;
	unsigned long i;

	for (i = 0; i < 1UL << order; i += 1UL << run) {
		if (READ_ONCE(perspective_owners[pfn + i]) == id)
			continue;
		perspective_take_pages(page + i, run);
		perspective_check_new_frames(pfn + i, run);
		if (dom)
			perspective_give_pages(dom, page + i, run, zeroed);
	}
}

/* A domain that grows one of its own caches may as well allocate the slab itself. */
gfp_t perspective_pooled_slab_gfp(struct kmem_cache *s, gfp_t gfp)
{
	struct perspective_domain *dom = s->perspective.domain;
	gfp_t owned = gfp & ~__GFP_UNOWNED;

	/* A task in no domain could be put in one before the page is allocated. */
	return dom && dom == allocating_domain(owned) ? owned : gfp;
}
