// SPDX-License-Identifier: GPL-2.0-only
/* What the leak test's gadgets need in order to aim at ghost memory. */
#include "../../../../mm/perspective/test/test.h"
#include "internal.h"

struct page *shield_page_at(unsigned long address)
{
	return ghost_page_at(current->mm, address);
}

/* An MPX check traps only when it retires. The branch that stands for it is made as late. */
void shield_delay_checks(void)
{
	clflush((void *)&ghost_bound);
	mb();	/* the next check must miss */
}
