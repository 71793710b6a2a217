// SPDX-License-Identifier: GPL-2.0-only
/* Aiming at a secret that an application keeps in its own memory. */
#include <linux/mm.h>

#include "test.h"

struct page *__weak shield_page_at(unsigned long address)
{
	return NULL;
}

void __weak shield_delay_checks(void)
{
}

/* At the application's own address for it, or else at its frame's in the direct map. */
int gadget_aim_at_application(unsigned long address, bool alias)
{
	struct page *page = shield_page_at(address);

	if (!page && get_user_pages_fast(address & PAGE_MASK, 1, FOLL_WRITE, &page) != 1)
		return -EFAULT;
	gadget_secret = alias ? page_address(page) + offset_in_page(address) : (u8 *)address;
	return 0;
}
