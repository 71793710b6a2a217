// SPDX-License-Identifier: GPL-2.0-only
/* View ids, and finding a domain by its id. */
#include <linux/idr.h>

#include "internal.h"

/* An id stays reserved, with no entry, while its domain is dying. */
static DEFINE_IDA(ids);
static DECLARE_BITMAP(published, PERSPECTIVE_NR_VIEWS);
struct perspective_domain __rcu *perspective_domains[PERSPECTIVE_NR_VIEWS];

/* The domain with the next higher id. The caller is in an RCU read-side section. */
struct perspective_domain *perspective_domain_next(unsigned long *id)
{
	struct perspective_domain *dom = NULL;

	while (!dom && *id < PERSPECTIVE_NR_VIEWS) {
		*id = find_next_bit(published, PERSPECTIVE_NR_VIEWS, *id + 1);
		dom = perspective_domain_find(*id);
	}
	return dom;
}

/* Gives @dom an id, by which it cannot be found yet. */
int perspective_reserve_id(struct perspective_domain *dom)
{
	int id = ida_alloc_range(&ids, 1, PERSPECTIVE_NR_VIEWS - 1, GFP_PERSPECTIVE);

	if (id < 0)
		return id;
	dom->id = id;
	return 0;
}

void perspective_publish(struct perspective_domain *dom)
{
	rcu_assign_pointer(perspective_domains[dom->id], dom);
	set_bit(dom->id, published);
}

void perspective_withdraw(struct perspective_domain *dom)
{
	clear_bit(dom->id, published);
	RCU_INIT_POINTER(perspective_domains[dom->id], NULL);
}

void perspective_release_id(struct perspective_domain *dom)
{
	ida_free(&ids, dom->id);
}
