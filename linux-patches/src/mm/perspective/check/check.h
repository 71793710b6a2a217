/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MM_PERSPECTIVE_CHECK_H
#define _MM_PERSPECTIVE_CHECK_H

#include "../internal.h"

enum perspective_finding {
	FINDING_TWO_VIEWS,
	FINDING_FREED_PAGE,
	FINDING_WRONG_OWNER,
	FINDING_SLAB_OWNER,
	FINDING_ALIAS,
	FINDING_WRONG_VIEW,
	FINDING_PRIVATE_PAGE,
	FINDING_POOL_PAGE,
	FINDING_KERNEL_TABLE,
#ifdef CONFIG_PERSPECTIVE_LOADED
	FINDING_MODULE_PAGE,
	FINDING_FREED_CODE,
#endif
	NR_FINDINGS,
};

enum perspective_effort {
	EFFORT_SCANS,
	EFFORT_PAGE_ALLOCATIONS,
	EFFORT_SLAB_OBJECTS,
	NR_EFFORTS,
};

/* The caller holds rcu_read_lock(). */
#define for_each_view(id, dom) \
	for ((id) = 0; ((dom) = perspective_domain_next(&(id)));)

/* The view id of the frame's owner, if that domain is alive. Under rcu_read_lock(). */
static inline u16 live_owner(unsigned long pfn)
{
	u16 id = READ_ONCE(perspective_owners[pfn]);

	return id != OWNER_NONE && perspective_domain_find(id) ? id : OWNER_NONE;
}

/* findings.c */
__printf(2, 3) void perspective_found(enum perspective_finding kind, const char *fmt, ...);
void perspective_checked(enum perspective_effort kind);
void perspective_list_findings(struct seq_file *m);

/* events.c */
void perspective_check_view(void);

/* loaded.c */
void perspective_check_module_space(void);
void perspective_check_loaded_text(struct perspective_domain *dom);

/* uses.c */
void perspective_check_use(struct page *head, u16 owner);
void perspective_check_kernel_tables(void);

/* scan.c */
void perspective_scan(void);

#endif /* _MM_PERSPECTIVE_CHECK_H */
