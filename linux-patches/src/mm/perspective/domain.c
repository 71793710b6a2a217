// SPDX-License-Identifier: GPL-2.0-only
/* The life of a domain: its id, its views and its slab caches. */
#include <linux/err.h>
#include <linux/mm.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "internal.h"

static u64 *empty_roots __ro_after_init;
static u64 *full_roots __ro_after_init;

static void select_roots(struct perspective_domain *dom, enum perspective_dsv_mode mode)
{
	u64 *const roots[NR_DSV_MODES] = {
		[DSV_OWNED] = dom->dsv.roots,
		[DSV_EMPTY] = empty_roots,
		[DSV_FULL] = full_roots,
	};
	bool local = perspective_step(local) && mode != DSV_EMPTY;

	dom->dsv_mode = mode;
	WRITE_ONCE(dom->view,
		   __pa(roots[mode]) | dom->id | (local ? PERSPECTIVE_VIEW_HAS_LOCAL : 0));
}

void perspective_domain_set_dsv_mode(struct perspective_domain *dom,
				     enum perspective_dsv_mode mode)
{
	select_roots(dom, mode);
	perspective_reload_views();
	perspective_invalidate_view(dom, PERSPECTIVE_INV_ALL_DSV);
}

/* Each allocation reads the record, which tells of nothing but its domain. */
static void give_record(struct perspective_domain *dom)
{
	void *addr;

	for (addr = dom; addr < (void *)(dom + 1); addr += PAGE_SIZE)
		perspective_give_pages(dom, virt_to_page(addr), 0, true);
}

struct perspective_domain *perspective_domain_create(void)
{
	struct perspective_domain *dom;
	int err;

	dom = alloc_pages_exact(sizeof(*dom), GFP_PERSPECTIVE | __GFP_ZERO);
	if (!dom)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&dom->slab_list);

	err = perspective_reserve_id(dom);
	if (err) {
		free_pages_exact(dom, sizeof(*dom));
		return ERR_PTR(err);
	}

	dom->counters = alloc_percpu(struct perspective_counters);
	err = dom->counters ? dsvmt_create(&dom->dsv) : -ENOMEM;
	if (err)
		goto fail;
	select_roots(dom, DSV_OWNED);

	/* Published first, so that a shared frame freed from now on is revoked. */
	perspective_publish(dom);
	if (perspective_step(descriptors))
		give_record(dom);
	err = perspective_grant_shared(dom) ?: perspective_isv_create(dom) ?:
	      perspective_slab_create(dom);
	if (!err && perspective_receives())
		err = perspective_receive_create(dom);
	if (err)
		goto fail;
	return dom;

fail:
	perspective_domain_destroy(dom);
	return ERR_PTR(err);
}

/* No task is in @dom any more. Pages and objects that outlive it become unowned. */
void perspective_domain_destroy(struct perspective_domain *dom)
{
	perspective_withdraw(dom);
	synchronize_rcu();

	if (perspective_receives())
		perspective_receive_destroy(dom);
	perspective_slab_destroy(dom);
	perspective_isv_destroy(dom);
	if (!perspective_fault(NO_CLEANUP)) {
		perspective_disown_all(dom);
		perspective_forget_last_owner(dom);
		perspective_invalidate_view(dom, PERSPECTIVE_INV_ALL_ISV | PERSPECTIVE_INV_ALL_DSV);
	}
	dsvmt_destroy(&dom->dsv);
	free_percpu(dom->counters);

	/* Whoever read this id from the owner table is done before it is reused. */
	synchronize_rcu();
	perspective_release_id(dom);
	free_pages_exact(dom, sizeof(*dom));
}

int __init perspective_domains_init(void)
{
	int window;

	empty_roots = dsvmt_alloc_roots();
	full_roots = dsvmt_alloc_roots();
	if (!empty_roots || !full_roots)
		return -ENOMEM;

	for (window = 0; window < PERSPECTIVE_WINDOWS; window++)
		dsvmt_grant_window(full_roots, window);
	return 0;
}
