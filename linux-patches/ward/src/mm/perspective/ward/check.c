// SPDX-License-Identifier: GPL-2.0-only
/* The ownership checker's walk of a restricted space, while the machine is stopped. */
#include <linux/sched/signal.h>
#include <asm/sections.h>

#include "../check/check.h"
#include "ward.h"

static bool lies_in(phys_addr_t frame, const void *start, const void *end)
{
	return frame >= __pa_symbol(start) && frame + PAGE_SIZE <= __pa_symbol(end);
}

static bool is_public(phys_addr_t frame)
{
	unsigned int nr;

	for_each_possible_cpu(nr) {
		if (frame == per_cpu_ptr_to_phys(per_cpu_ptr(&cpu_tss_rw, nr)))
			return true;
	}
	return lies_in(frame, __start_rodata, __start_ro_after_init) ||
	       lies_in(frame, __end_ro_after_init, __end_rodata) ||
	       lies_in(frame, __perspective_public_start, __perspective_public_end);
}

static bool may_map(struct perspective_domain *dom, unsigned long addr, u64 entry,
		    unsigned int shift)
{
	phys_addr_t frame = entry & PTE_PFN_MASK;
	u16 owner;

	if (shift != PAGE_SHIFT)
		return __is_kernel_text(addr) && entry == ward_text_entry(addr);
	if (PHYS_PFN(frame) >= max_pfn || (entry & _PAGE_GLOBAL))
		return false;
	owner = perspective_owners[PHYS_PFN(frame)];
	return owner == dom->id || owner == OWNER_EVERYONE || is_public(frame);
}

static void walk(struct perspective_domain *dom, unsigned long addr, u64 entry, unsigned int shift)
{
	const u64 *table = shift > PAGE_SHIFT ? ward_next_level(entry) : NULL;
	const unsigned int below = shift - (PMD_SHIFT - PAGE_SHIFT);
	unsigned long i;

	if (!table && !may_map(dom, addr, entry, shift))
		perspective_found(FINDING_RESTRICTED_PAGE, "frame %#llx at %#lx in view %u",
				  (entry & PTE_PFN_MASK) >> PAGE_SHIFT, addr, dom->id);
	for (i = 0; table && i < PTRS_PER_PTE; i++) {
		if (table[i] & _PAGE_PRESENT)
			walk(dom, addr + (i << below), table[i], below);
	}
}

/* The caller holds rcu_read_lock(). */
void ward_check(struct perspective_domain *dom)
{
	struct ward_space *space = dom->dsv.ward;
	struct task_struct *process, *task;
	unsigned long addr;

	for (addr = ~0UL << __VIRTUAL_MASK_SHIFT; addr; addr += PGDIR_SIZE) {
		if (space->root[pgd_index(addr)] && addr != VMEMMAP_START)
			walk(dom, addr, space->root[pgd_index(addr)], PGDIR_SHIFT);
	}
	for_each_process_thread(process, task) {
		if (task->mm && !(task->flags & PF_KTHREAD) && task->perspective_domain != dom &&
		    ward_is_space_of(space, task->mm))
			perspective_found(FINDING_WRONG_VIEW, "task %d has the space of view %u",
					  task->pid, dom->id);
	}
	perspective_checked(EFFORT_RESTRICTED_SPACES);
}
