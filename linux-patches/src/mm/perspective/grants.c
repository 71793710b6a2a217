// SPDX-License-Identifier: GPL-2.0-only
/* Putting memory that it does not own in a new domain's DSV. */
#include <linux/memblock.h>
#include <linux/mm.h>

#include "internal.h"

/* Only pages that lie wholly inside [start, end) are granted. */
int perspective_grant_range(struct perspective_domain *dom, void *start, void *end)
{
	unsigned long addr = PAGE_ALIGN((unsigned long)start);

	for (; addr + PAGE_SIZE <= (unsigned long)end; addr += PAGE_SIZE) {
		if (!dsvmt_grant(&dom->dsv, addr, GFP_PERSPECTIVE))
			return -ENOMEM;
	}
	return 0;
}

void perspective_grant_everyones_frames(struct perspective_domain *dom)
{
	unsigned long pfn;

	for (pfn = 0; pfn < max_pfn; pfn++) {
		if (READ_ONCE(perspective_owners[pfn]) != OWNER_EVERYONE)
			continue;
		dsvmt_grant_frames(&dom->dsv, pfn, 0);
		/* Either a concurrent free sees the grant, or we see the free. */
		smp_mb__after_atomic();
		if (READ_ONCE(perspective_owners[pfn]) != OWNER_EVERYONE)
			dsvmt_revoke_frames(&dom->dsv, pfn, 0);
	}
}
