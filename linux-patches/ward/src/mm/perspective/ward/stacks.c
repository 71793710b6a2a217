// SPDX-License-Identifier: GPL-2.0-only
/*
 * A task's usual stack is no one's, since the full kernel may leave anyone's data on it. The
 * restricted space has other frames at that address, which a switch copies to the usual ones.
 */
#include "ward.h"

static void unmap_stack(struct ward_space *space, struct task_struct *task)
{
	unsigned long offset, addr = (unsigned long)task->stack;

	for (offset = 0; offset < THREAD_SIZE; offset += PAGE_SIZE)
		ward_unmap(space, addr + offset);
	ward_forget(space, addr, THREAD_SIZE / PAGE_SIZE);
}

static bool map_stack(struct ward_space *space, struct task_struct *task, phys_addr_t frames)
{
	unsigned long offset, addr = (unsigned long)task->stack;

	for (offset = 0; offset < THREAD_SIZE; offset += PAGE_SIZE) {
		if (!ward_map(space, addr + offset, (frames + offset) | WARD_DATA,
			      GFP_PERSPECTIVE | __GFP_NOWARN)) {
			unmap_stack(space, task);
			return false;
		}
	}
	return true;
}

/* For a child of the current task. If it gets none, all its calls start in the full kernel. */
void ward_stack_create(struct task_struct *task)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN;
	struct perspective_domain *dom = allocating_domain(gfp);
	struct page *frames = dom ? alloc_pages(gfp, THREAD_SIZE_ORDER) : NULL;

	if (!frames)
		return;
	if (map_stack(dom->dsv.ward, task, page_to_phys(frames)))
		ward_stack_frames(task) = page_to_phys(frames);
	else
		__free_pages(frames, THREAD_SIZE_ORDER);
}

void ward_stack_destroy(struct task_struct *task)
{
	unsigned long pfn = PHYS_PFN(ward_stack_frames(task));
	struct perspective_domain *dom;

	if (!pfn)
		return;
	ward_stack_frames(task) = 0;
	rcu_read_lock();
	dom = perspective_owner_of(pfn);
	if (dom)
		unmap_stack(dom->dsv.ward, task);
	rcu_read_unlock();
	__free_pages(pfn_to_page(pfn), THREAD_SIZE_ORDER);
}
