// SPDX-License-Identifier: GPL-2.0-only
/*
 * The secure slab. Each domain has a clone of every cache, and its allocations go
 * there, so no slab holds objects of two domains and a slab's owner is its cache's.
 * Clones are made ahead of need, because an allocation may not be able to sleep.
 */
#include <linux/cpu.h>
#include <linux/idr.h>
#include <linux/kasan.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "../slab.h"
#include "internal.h"

#define REAP_INTERVAL	(10 * HZ)

/* Under slab_mutex: the domains, their caches[], and the indices into those. */
static LIST_HEAD(domains);
static DEFINE_IDA(cache_indices);

/* Clones whose domain or original is gone. They stay until their last object goes. */
static LIST_HEAD(orphans);
static void reap_orphans(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(reaper, reap_orphans);

struct kmem_cache *perspective_select_cache(struct kmem_cache *s, gfp_t gfp)
{
	struct perspective_domain *dom = allocating_domain(gfp);

	if (perspective_fault(SHARED_SLABS))
		return s;
	/* Index 0, of a cache that was never cloned, is always empty. */
	return dom ? READ_ONCE(dom->caches[s->perspective.index]) ?: s : s;
}

bool perspective_cache_is_clone(struct kmem_cache *s)
{
	return s->perspective.is_clone;
}

void perspective_slab_allocated(struct kmem_cache *s, struct page *page, unsigned int order)
{
	struct perspective_domain *dom = s->perspective.domain;

	if (!s->perspective.is_clone)
		return;
	atomic_long_add(1L << order, &s->perspective.pages);
	if (perspective_tuned(pool))
		perspective_pool_claim(dom, page, order, false);
	else
		perspective_give_pages(dom, page, order, perspective_comes_back(dom, page, order));
}

void perspective_slab_freed(struct kmem_cache *s, unsigned int order)
{
	if (!s->perspective.is_clone)
		return;
	atomic_long_add(1L << order, &s->perspective.reassigned_pages);
	atomic_long_sub(1L << order, &s->perspective.pages);
}

/* With the step "descriptors", a clone's own record is one of its domain's objects. */
static struct kmem_cache *cache_of_descriptors(struct perspective_domain *dom)
{
	struct kmem_cache *own = dom->caches[kmem_cache->perspective.index];

	return own && perspective_step(descriptors) ? own : kmem_cache;
}

static int clone_cache(struct perspective_domain *dom, struct kmem_cache *original)
{
	struct kmem_cache *s;
	int err;

	if (!original->perspective.index) {
		err = ida_alloc_range(&cache_indices, 1, PERSPECTIVE_MAX_CACHES - 1,
				      GFP_PERSPECTIVE);
		if (err < 0)
			return err;
		original->perspective.index = err;
	}

	s = kmem_cache_zalloc(cache_of_descriptors(dom), GFP_PERSPECTIVE);
	if (!s)
		return -ENOMEM;
	s->name = kasprintf(GFP_PERSPECTIVE, "%s@%u", original->name, dom->id);
	s->object_size = original->object_size;
	s->size = original->object_size;
	s->align = original->align;
	s->ctor = original->ctor;
	s->useroffset = original->useroffset;
	s->usersize = original->usersize;
	s->refcount = -1;	/* never merged */
	s->perspective.is_clone = true;
	s->perspective.domain = dom;

	err = s->name ? __kmem_cache_create(s, original->flags) : -ENOMEM;
	if (err) {
		kfree(s->name);
		kmem_cache_free(kmem_cache, s);
		return err;
	}
	if (s->flags & SLAB_KMALLOC)
		kasan_cache_create_kmalloc(s);
	list_add(&s->list, &slab_caches);
	/* The domain's tasks may use the clone as soon as they see it. */
	smp_store_release(&dom->caches[original->perspective.index], s);
	return 0;
}

static void orphan_clone(struct perspective_domain *dom, unsigned int index)
{
	struct kmem_cache *s = dom->caches[index];

	if (!s)
		return;
	WRITE_ONCE(dom->caches[index], NULL);
	s->perspective.domain = NULL;
	list_add(&s->perspective.orphan_list, &orphans);
	mod_delayed_work(system_unbound_wq, &reaper, 0);
}

static void reap_orphans(struct work_struct *work)
{
	unsigned long pause = REAP_INTERVAL;
	struct kmem_cache *s, *next;
	LIST_HEAD(waiting);
	LIST_HEAD(empty);

	mutex_lock(&slab_mutex);
	list_splice_init(&orphans, &waiting);
	mutex_unlock(&slab_mutex);

	/* Shrinking takes the CPU hotplug lock, which ranks above slab_mutex. */
	list_for_each_entry_safe(s, next, &waiting, perspective.orphan_list) {
		if (atomic_long_read(&s->perspective.pages))
			kmem_cache_shrink(s);
		if (!atomic_long_read(&s->perspective.pages))
			list_move(&s->perspective.orphan_list, &empty);
	}
	/* Let the free that emptied a cache leave the allocator. */
	if (!list_empty(&empty)) {
		synchronize_rcu();
		/* Their descriptors may be the last objects of another orphan. */
		pause = 0;
	}

	cpus_read_lock();
	mutex_lock(&slab_mutex);
	list_for_each_entry_safe(s, next, &empty, perspective.orphan_list) {
		kasan_cache_shutdown(s);
		if (WARN_ON(__kmem_cache_shutdown(s)))
			continue;
		list_del(&s->list);
		slab_kmem_cache_release(s);
	}
	list_splice(&waiting, &orphans);
	if (!list_empty(&orphans))
		queue_delayed_work(system_unbound_wq, &reaper, pause);
	mutex_unlock(&slab_mutex);
	cpus_read_unlock();
}

void perspective_cache_created(struct kmem_cache *s)
{
	struct perspective_domain *dom;

	lockdep_assert_held(&slab_mutex);
	list_for_each_entry(dom, &domains, slab_list) {
		if (clone_cache(dom, s))
			pr_warn("perspective: view %u gets unowned objects from %s\n",
				dom->id, s->name);
	}
}

void perspective_cache_destroyed(struct kmem_cache *s)
{
	struct perspective_domain *dom;

	lockdep_assert_held(&slab_mutex);
	if (!s->perspective.index)
		return;
	list_for_each_entry(dom, &domains, slab_list)
		orphan_clone(dom, s->perspective.index);
	ida_free(&cache_indices, s->perspective.index);
	s->perspective.index = 0;
}

int perspective_slab_create(struct perspective_domain *dom)
{
	struct kmem_cache *s;
	int err;

	mutex_lock(&slab_mutex);
	list_add(&dom->slab_list, &domains);
	err = clone_cache(dom, kmem_cache);
	/* Clones go to the head of the list, behind the cursor. */
	list_for_each_entry(s, &slab_caches, list) {
		if (!err && !s->perspective.is_clone && s != kmem_cache)
			err = clone_cache(dom, s);
	}
	mutex_unlock(&slab_mutex);
	return err;
}

/* Also undoes a perspective_slab_create() that failed or never ran. */
void perspective_slab_destroy(struct perspective_domain *dom)
{
	unsigned int index;

	mutex_lock(&slab_mutex);
	list_del(&dom->slab_list);
	for (index = 1; index < PERSPECTIVE_MAX_CACHES; index++)
		orphan_clone(dom, index);
	mutex_unlock(&slab_mutex);
}

static unsigned long frees_of(struct kmem_cache *s)
{
	unsigned long frees = 0;
#ifdef CONFIG_SLUB_STATS
	int cpu;

	for_each_possible_cpu(cpu) {
		const unsigned int *stat = per_cpu_ptr(s->cpu_slab, cpu)->stat;

		frees += stat[FREE_FASTPATH] + stat[FREE_SLOWPATH];
	}
#endif
	return frees;
}

struct perspective_slab_usage perspective_slab_usage(struct perspective_domain *dom)
{
	struct perspective_slab_usage usage = {};
	struct kmem_cache *s;
	unsigned int index;

	mutex_lock(&slab_mutex);
	for (index = 1; index < PERSPECTIVE_MAX_CACHES; index++) {
		s = dom->caches[index];
		if (!s)
			continue;
		usage.pages += atomic_long_read(&s->perspective.pages);
		usage.reassigned_pages += atomic_long_read(&s->perspective.reassigned_pages);
		usage.frees += frees_of(s);
	}
	mutex_unlock(&slab_mutex);
	return usage;
}
