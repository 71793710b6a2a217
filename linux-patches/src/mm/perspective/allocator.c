// SPDX-License-Identifier: GPL-2.0-only
/* The page allocator's two hooks. */
#include <linux/mm.h>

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
		perspective_give_pages(dom, page, order, zeroed);
}

void perspective_free_pages(struct page *page, unsigned int order)
{
	if (!perspective_tuned(pool))
		perspective_take_pages(page, order);
}
