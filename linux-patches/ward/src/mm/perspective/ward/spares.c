// SPDX-License-Identifier: GPL-2.0-only
/*
 * The allocators need the full kernel. So a domain keeps a few pages in its record, for calls
 * that need a buffer only until they return.
 */
#include <linux/slab.h>

#include "ward.h"

/* It is not zeroed. */
void *ward_borrow(size_t size)
{
	struct perspective_domain *dom = current->perspective_domain;
	unsigned int i;
	void *page;

	if (size > PAGE_SIZE)
		return kvmalloc(size, GFP_KERNEL);
	for (i = 0; dom && i < ARRAY_SIZE(dom->spare_pages); i++) {
		page = READ_ONCE(dom->spare_pages[i]) ? xchg(&dom->spare_pages[i], NULL) : NULL;
		if (page)
			return page;
	}
	return (void *)__get_free_page(GFP_KERNEL);
}

void ward_give_back(void *buffer, size_t size)
{
	struct perspective_domain *dom = current->perspective_domain;
	unsigned int i;

	if (size > PAGE_SIZE) {
		kvfree(buffer);
		return;
	}
	for (i = 0; dom && i < ARRAY_SIZE(dom->spare_pages); i++) {
		if (!READ_ONCE(dom->spare_pages[i]) && !cmpxchg(&dom->spare_pages[i], NULL, buffer))
			return;
	}
	free_page((unsigned long)buffer);
}

void ward_free_spares(struct perspective_domain *dom)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(dom->spare_pages); i++)
		free_page((unsigned long)dom->spare_pages[i]);
}
