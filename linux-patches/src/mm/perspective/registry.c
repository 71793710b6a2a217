// SPDX-License-Identifier: GPL-2.0-only
/* View ids, and finding a domain by its id. */
#include <linux/xarray.h>

#include "internal.h"

/* By view id. An id stays reserved, with no entry, while its domain is dying. */
static DEFINE_XARRAY_ALLOC1(domains);

/* The caller holds rcu_read_lock(). */
struct perspective_domain *perspective_domain_find(u16 id)
{
	return xa_load(&domains, id);
}

/* The domain with the next higher id. The caller holds rcu_read_lock(). */
struct perspective_domain *perspective_domain_next(unsigned long *id)
{
	return xa_find_after(&domains, id, ULONG_MAX, XA_PRESENT);
}

/* Gives @dom an id, by which it cannot be found yet. */
int perspective_reserve_id(struct perspective_domain *dom)
{
	u32 id;
	int err;

	err = xa_alloc(&domains, &id, NULL, XA_LIMIT(1, PERSPECTIVE_NR_VIEWS - 1),
		       GFP_PERSPECTIVE);
	if (err)
		return err == -EBUSY ? -ENOSPC : err;
	dom->id = id;
	return 0;
}

int perspective_publish(struct perspective_domain *dom)
{
	return xa_err(xa_store(&domains, dom->id, dom, GFP_PERSPECTIVE));
}

void perspective_withdraw(struct perspective_domain *dom)
{
	/* In an allocating XArray, storing NULL keeps the id reserved. */
	xa_store(&domains, dom->id, NULL, GFP_PERSPECTIVE);
}

void perspective_release_id(struct perspective_domain *dom)
{
	xa_erase(&domains, dom->id);
}
