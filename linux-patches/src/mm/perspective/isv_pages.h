/* SPDX-License-Identifier: GPL-2.0-only */
/* A bitmap of text, as an array of ISV pages. NULL stands for one that has no bit set. */
#ifndef _MM_PERSPECTIVE_ISV_PAGES_H
#define _MM_PERSPECTIVE_ISV_PAGES_H

#include <linux/bitmap.h>
#include <linux/mm.h>

#include "internal.h"

#define BITS_PER_ISV_PAGE	((unsigned long)PERSPECTIVE_TEXT_PER_ISV_PAGE)

static inline struct page *page_of(struct page **bitmap, unsigned long index)
{
	return bitmap && bitmap[index] ? bitmap[index] : ZERO_PAGE(0);
}

static inline int set_range(struct page **bitmap, unsigned long start, unsigned long end)
{
	unsigned long first, nr;
	struct page **page;

	for (; start < end; start += nr) {
		page = &bitmap[start / BITS_PER_ISV_PAGE];
		if (!*page)
			*page = alloc_page(GFP_PERSPECTIVE | __GFP_ZERO);
		if (!*page)
			return -ENOMEM;
		first = start % BITS_PER_ISV_PAGE;
		nr = min(end - start, BITS_PER_ISV_PAGE - first);
		bitmap_set(page_address(*page), first, nr);
	}
	return 0;
}

static inline void clear_range(struct page **bitmap, unsigned long start, unsigned long end)
{
	unsigned long first, nr;
	struct page *page;

	for (; start < end; start += nr) {
		page = bitmap[start / BITS_PER_ISV_PAGE];
		first = start % BITS_PER_ISV_PAGE;
		nr = min(end - start, BITS_PER_ISV_PAGE - first);
		if (page)
			bitmap_clear(page_address(page), first, nr);
	}
}

#endif /* _MM_PERSPECTIVE_ISV_PAGES_H */
