// SPDX-License-Identifier: GPL-2.0-only
/* Checks on every allocation, which catch what would be gone before the next scan. */
#include <linux/mm.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "../../slab.h"
#include "check.h"

static DEFINE_PER_CPU(u16, loaded_view);

void perspective_check_view_loaded(u16 id)
{
	this_cpu_write(loaded_view, id);
}

/* The empty view is always safe. */
void perspective_check_view(void)
{
	u16 loaded = this_cpu_read(loaded_view);
	struct perspective_domain *dom = READ_ONCE(current->perspective_domain);

	if (loaded != PERSPECTIVE_EMPTY_VIEW && (!dom || dom->id != loaded))
		perspective_found(FINDING_WRONG_VIEW, "task %d runs under view %u",
				  current->pid, loaded);
}

/* These frames were free until a moment ago. */
void perspective_check_new_frames(unsigned long pfn, unsigned int order)
{
	unsigned long id, granted, end = pfn + (1UL << order);
	struct perspective_domain *dom;

	perspective_checked(EFFORT_PAGE_ALLOCATIONS);
	perspective_check_view();
	rcu_read_lock();
	for_each_view(id, dom) {
		granted = find_next_bit(dom->dsv.frames, end, pfn);
		if (granted < end)
			perspective_found(FINDING_FREED_PAGE, "frame %#lx in view %u",
					  granted, dom->id);
	}
	rcu_read_unlock();
}

/* Whoever makes a clone, its descriptor goes to the clone's domain. */
static bool is_descriptor_of_clone(void *object)
{
	struct perspective_domain *owner = perspective_owner_of(PHYS_PFN(__pa(object)));

	return owner && virt_to_cache(object) == owner->caches[kmem_cache->perspective.index];
}

void perspective_check_new_objects(void **objects, size_t nr, gfp_t gfp)
{
	struct perspective_domain *dom;
	unsigned long pfn;
	u16 wanted;

	if (!perspective_enabled())
		return;
	dom = allocating_domain(gfp);
	wanted = dom ? dom->id : OWNER_NONE;
	rcu_read_lock();
	for (; nr && *objects; nr--, objects++) {
		perspective_checked(EFFORT_SLAB_OBJECTS);
		pfn = PHYS_PFN(__pa(*objects));
		if (live_owner(pfn) != wanted && !is_descriptor_of_clone(*objects))
			perspective_found(FINDING_SLAB_OWNER,
					  "an object for view %u in frame %#lx of view %u",
					  wanted, pfn, live_owner(pfn));
	}
	rcu_read_unlock();
}
