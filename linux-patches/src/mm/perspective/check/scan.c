// SPDX-License-Identifier: GPL-2.0-only
/*
 * The whole state, compared while the machine is stopped. No hook sleeps between a
 * change and its invalidation, so without forced preemption every
 * disagreement is a bug.
 */
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/stop_machine.h>
#include <linux/workqueue.h>

#include "../../internal.h"
#include "../../slab.h"
#include "check.h"

#define SCAN_INTERVAL	(HZ / 10)
#define FANOUT		PERSPECTIVE_DSVMT_FANOUT

static void scan_view(struct perspective_domain *dom)
{
	struct perspective_domain *other;
	unsigned long pfn, id;
	u16 owner;

	for_each_set_bit(pfn, dom->dsv.frames, max_pfn) {
		owner = perspective_owners[pfn];
		if (owner == dom->id || owner == OWNER_EVERYONE)
			continue;
		perspective_found(FINDING_WRONG_OWNER, "frame %#lx of view %u is in view %u",
				  pfn, owner, dom->id);
		/* Of two views that grant a frame, at least one does not own it. */
		for_each_view(id, other) {
			if (other != dom && test_bit(pfn, other->dsv.frames))
				perspective_found(FINDING_TWO_VIEWS,
						  "frame %#lx in views %u and %u",
						  pfn, dom->id, other->id);
		}
	}
}

static void scan_alias(struct perspective_domain *dom, unsigned long addr)
{
	unsigned int level;
	pte_t *pte = lookup_address(addr, &level);

	if (!pte || !pte_present(*pte) || pte_pfn(*pte) >= max_pfn ||
	    !test_bit(pte_pfn(*pte), dom->dsv.frames))
		perspective_found(FINDING_ALIAS, "address %#lx in view %u", addr, dom->id);
}

static void scan_aliases(struct perspective_domain *dom)
{
	const u64 *root = dom->dsv.roots + WINDOW_VMALLOC * FANOUT, *middle;
	unsigned long i, j, bit, *leaf;

	for (i = 0; i < FANOUT; i++) {
		middle = dsvmt_next_level(root[i]);
		for (j = 0; middle && j < FANOUT; j++) {
			leaf = dsvmt_next_level(middle[j]);
			if (!leaf)
				continue;
			for_each_set_bit(bit, leaf, FANOUT)
				scan_alias(dom, dsvmt_window_base(WINDOW_VMALLOC) +
					   ((i * FANOUT + j) * FANOUT + bit) * PAGE_SIZE);
		}
	}
}

static void scan_free_block(unsigned long pfn, unsigned long end)
{
	struct perspective_domain *dom;
	unsigned long id;

	for_each_view(id, dom) {
		if (find_next_bit(dom->dsv.frames, end, pfn) < end)
			perspective_found(FINDING_FREED_PAGE, "the block at frame %#lx in view %u",
					  pfn, dom->id);
	}
}

static void scan_slab_frame(unsigned long pfn, struct kmem_cache *s)
{
	struct perspective_domain *dom;
	u16 wanted = OWNER_NONE;

	/* The slab is still being made, or its cache takes no more objects. */
	if (!s || (s->perspective.is_clone && !s->perspective.domain))
		return;
	dom = s->perspective.domain;
	if (dom && perspective_domain_find(dom->id))
		wanted = dom->id;
	if (live_owner(pfn) != wanted)
		perspective_found(FINDING_SLAB_OWNER, "frame %#lx of %s belongs to view %u",
				  pfn, s->name, live_owner(pfn));
}

static void scan_frames(void)
{
	unsigned long pfn, nr;
	struct page *head;
	u16 owner;

	for (pfn = 0; pfn < max_pfn; pfn += nr) {
		nr = 1;
		if (!pfn_valid(pfn))
			continue;
		head = compound_head(pfn_to_page(pfn));
		owner = live_owner(pfn);
		if (owner && !test_bit(pfn, perspective_domain_find(owner)->dsv.frames))
			perspective_found(FINDING_WRONG_OWNER,
					  "frame %#lx of view %u is not in it", pfn, owner);
		if (PageSlab(head)) {
			scan_slab_frame(pfn, *(struct kmem_cache **)((void *)head + SLAB_CACHE_OFFSET));
		} else if (PageBuddy(head)) {
			nr = 1UL << buddy_order(head);
			/* A pooled page is free and owned. scan_view() checks whose it is. */
			if (!perspective_tuned(pool))
				scan_free_block(pfn, pfn + nr);
		} else if (owner && page_to_pfn(head) == pfn) {
			perspective_check_use(head, owner);
		}
	}
}

static int scan_on_cpu(void *unused)
{
	bool leads = smp_processor_id() == cpumask_first(cpu_online_mask);
	struct perspective_domain *dom;
	unsigned long id;

	perspective_check_view();
	rcu_read_lock();
	for_each_view(id, dom) {
		perspective_self_test(dom);
		if (leads) {
			scan_view(dom);
			scan_aliases(dom);
			if (IS_ENABLED(CONFIG_PERSPECTIVE_LOADED))
				perspective_check_loaded_text(dom);
		}
	}
	if (leads) {
		scan_frames();
		perspective_check_kernel_tables();
		if (IS_ENABLED(CONFIG_PERSPECTIVE_LOADED))
			perspective_check_module_space();
	}
	rcu_read_unlock();
	return 0;
}

void perspective_scan(void)
{
	stop_machine(scan_on_cpu, NULL, cpu_online_mask);
	perspective_checked(EFFORT_SCANS);
}

static void scan_periodically(struct work_struct *work)
{
	unsigned long start = jiffies, pause;

	if (perspective_enabled())
		perspective_scan();
	/* However slow a scan is, the workload gets most of the time. */
	pause = max_t(unsigned long, SCAN_INTERVAL, 4 * (jiffies - start));
	queue_delayed_work(system_highpri_wq, to_delayed_work(work), pause);
}

static DECLARE_DELAYED_WORK(scanner, scan_periodically);

static int __init scan_init(void)
{
	queue_delayed_work(system_highpri_wq, &scanner, SCAN_INTERVAL);
	return 0;
}
late_initcall(scan_init);
