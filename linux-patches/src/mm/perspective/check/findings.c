// SPDX-License-Identifier: GPL-2.0-only
/* What the checker has found. */
#include <linux/atomic.h>

#include "check.h"

static const char *const finding_names[NR_FINDINGS] = {
	[FINDING_TWO_VIEWS] = "page-in-two-views",
	[FINDING_FREED_PAGE] = "freed-page-granted",
	[FINDING_WRONG_OWNER] = "view-disagrees-with-owner",
	[FINDING_SLAB_OWNER] = "slab-with-two-owners",
	[FINDING_ALIAS] = "alias-of-foreign-page",
	[FINDING_WRONG_VIEW] = "task-under-foreign-view",
	[FINDING_PRIVATE_PAGE] = "private-page-of-another",
	[FINDING_POOL_PAGE] = "pool-page-in-a-view",
	[FINDING_KERNEL_TABLE] = "kernel-table-in-a-view",
#ifdef CONFIG_PERSPECTIVE_LOADED
	[FINDING_MODULE_PAGE] = "module-page-in-a-view",
	[FINDING_FREED_CODE] = "freed-code-trusted",
#endif
};

static const char *const effort_names[NR_EFFORTS] = {
	[EFFORT_SCANS] = "scans",
	[EFFORT_PAGE_ALLOCATIONS] = "page-allocations",
	[EFFORT_SLAB_OBJECTS] = "slab-objects",
};

static atomic_long_t findings[NR_FINDINGS];
static char first_example[NR_FINDINGS][128];
static atomic_long_t efforts[NR_EFFORTS];

/* Called inside the allocators, so it takes no lock and prints nothing. */
void perspective_found(enum perspective_finding kind, const char *fmt, ...)
{
	va_list args;

	if (atomic_long_inc_return(&findings[kind]) != 1)
		return;
	va_start(args, fmt);
	vsnprintf(first_example[kind], sizeof(first_example[kind]), fmt, args);
	va_end(args);
}

void perspective_checked(enum perspective_effort kind)
{
	atomic_long_inc(&efforts[kind]);
}

void perspective_list_findings(struct seq_file *m)
{
	int kind;

	for (kind = 0; kind < NR_EFFORTS; kind++)
		seq_printf(m, "checked %s %ld\n", effort_names[kind],
			   atomic_long_read(&efforts[kind]));
	for (kind = 0; kind < NR_FINDINGS; kind++)
		seq_printf(m, "found %s %ld %s\n", finding_names[kind],
			   atomic_long_read(&findings[kind]), first_example[kind]);
}
