// SPDX-License-Identifier: GPL-2.0-only
/* What a restricted space maps. */
#include <linux/slab.h>
#include <asm/sections.h>

#include "ward.h"

/* Maps the page at @addr as the full kernel does. If that fails, using it costs a switch. */
bool ward_grant(struct ward_space *space, unsigned long addr, gfp_t gfp)
{
	const u64 rights = _PAGE_RW | _PAGE_DIRTY;
	unsigned int level;
	pte_t *full = lookup_address(addr, &level);
	u64 frame;

	if (!full || !pte_present(*full))
		return false;
	frame = slow_virt_to_phys((void *)addr);
	return ward_map(space, addr, frame | (WARD_DATA & ~rights) | (pte_val(*full) & rights),
			gfp);
}

/* The frame is still the domain's, so other CPUs need not hurry. */
void ward_revoke(struct ward_space *space, unsigned long addr)
{
	ward_unmap(space, addr);
	ward_forget(space, addr, 1);
}

void ward_grant_frames(struct ward_space *space, unsigned long pfn, unsigned int order)
{
	unsigned long end = pfn + (1UL << order);

	for (; pfn < end; pfn++)
		ward_map(space, (unsigned long)pfn_to_kaddr(pfn), PFN_PHYS(pfn) | WARD_DATA, 0);
}

void ward_revoke_frames(struct ward_space *space, unsigned long pfn, unsigned int order)
{
	unsigned long i, addr = (unsigned long)pfn_to_kaddr(pfn);

	for (i = 0; i < 1UL << order; i++)
		ward_unmap(space, addr + i * PAGE_SIZE);
	if (!perspective_fault(NO_PAGE_INVALIDATE))
		ward_shoot_down(space, addr, 1UL << order);
}

/* The direct map's tables exist from the start: the page allocator cannot make them. */
static bool make_tables(struct ward_space *space)
{
	unsigned long pfn;

	space->root = (u64 *)get_zeroed_page(GFP_PERSPECTIVE);
	if (!space->root)
		return false;
	for (pfn = 0; pfn < max_pfn; pfn += PTRS_PER_PTE) {
		if (!ward_map(space, (unsigned long)pfn_to_kaddr(pfn), 0, GFP_PERSPECTIVE))
			return false;
	}
	/* struct page says how a frame is used, and has none of its contents. */
	space->root[pgd_index(VMEMMAP_START)] = pgd_val(*pgd_offset_k(VMEMMAP_START));
	return ward_entry(space, VMALLOC_START, PUD_SHIFT, GFP_PERSPECTIVE);
}

static bool map_text(struct ward_space *space)
{
	unsigned long addr;
	u64 *entry;

	for (addr = (unsigned long)_text; addr < (unsigned long)_etext; addr += PMD_SIZE) {
		entry = ward_entry(space, addr, PMD_SHIFT, GFP_PERSPECTIVE);
		if (!entry)
			return false;
		*entry = ward_text_entry(addr);
	}
	return true;
}

/* The entry code keeps its scratch words in the TSS, which PTI maps for every process. */
static bool map_tss(struct ward_space *space, unsigned int nr)
{
	unsigned long addr = (unsigned long)per_cpu_ptr(&cpu_tss_rw, nr);

	return ward_grant(space, addr, GFP_PERSPECTIVE);
}

/*
 * All CPUs share the tables, so the real page would show the domain what another CPU is doing
 * for someone else. The copy shows only what that CPU last did for this domain.
 */
static bool map_local_page(struct perspective_domain *dom, unsigned int nr)
{
	struct page *copy = alloc_page(GFP_PERSPECTIVE | __GFP_ZERO);
	struct ward_cpu *cpu = &dom->dsv.ward->cpus[nr];

	if (!copy)
		return false;
	perspective_give_pages(dom, copy, 0, true);
	cpu->local_page = page_address(copy);
	in_copy(cpu, ward_restricted) = true;
	in_copy(cpu, cpu_number) = nr;
	in_copy(cpu, this_cpu_off) = per_cpu_offset(nr);
	in_copy(cpu, hardirq_stack_ptr) = per_cpu(hardirq_stack_ptr, nr);
	return ward_map(dom->dsv.ward, per_cpu_offset(nr), page_to_phys(copy) | WARD_DATA,
			GFP_PERSPECTIVE);
}

/* Before anything is granted to @dom. */
int ward_space_create(struct perspective_domain *dom)
{
	struct ward_space *space = kzalloc(sizeof(*space), GFP_PERSPECTIVE);
	unsigned int nr;

	dom->dsv.ward = space;
	if (!space || !make_tables(space) || !map_text(space))
		return -ENOMEM;
	for_each_possible_cpu(nr) {
		if (!map_tss(space, nr) || !map_local_page(dom, nr))
			return -ENOMEM;
	}
	return 0;
}

/* No task is left to load it. Also undoes a ward_space_create() that failed or never ran. */
void ward_space_destroy(struct ward_space *space)
{
	unsigned int nr;

	if (!space)
		return;
	for_each_possible_cpu(nr)
		free_page((unsigned long)space->cpus[nr].local_page);
	ward_free_tables(space);
	kfree(space);
}

/*
 * @mm is new. No task leaves a domain, so one that a domain has made serves only that domain.
 * Any other keeps PTI's table, and its system calls all start in the full kernel.
 */
void ward_adopt_mm(struct mm_struct *mm)
{
	const unsigned long areas[] = {
		PAGE_OFFSET, VMALLOC_START, VMEMMAP_START, __START_KERNEL_map,
	};
	struct perspective_domain *dom = current->perspective_domain;
	unsigned int i;

	if (!dom || READ_ONCE(perspective_owners[PHYS_PFN(__pa(mm->pgd))]) != dom->id)
		return;
	for (i = 0; i < ARRAY_SIZE(areas); i++)
		*ward_slot(mm, areas[i]) = __pgd(dom->dsv.ward->root[pgd_index(areas[i])]);
}
