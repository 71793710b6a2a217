// SPDX-License-Identifier: GPL-2.0-only
/*
 * The part of a scan that asks what an owned page is used for. The views and the owner
 * table can agree on a page that should never have had that owner.
 */
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/pgtable.h>
#include <linux/rmap.h>

#include "check.h"

/* An mm_struct comes from the slabs of the domain whose address space it is. */
static u16 domain_that_maps(struct page *head)
{
	struct anon_vma *anon_vma = (void *)((unsigned long)head->mapping & ~PAGE_MAPPING_FLAGS);
	struct anon_vma_chain *link;

	if (!PageAnon(head) || PageKsm(head) || !page_mapped(head))
		return OWNER_NONE;
	link = anon_vma_interval_tree_iter_first(&anon_vma->rb_root, 0, ULONG_MAX);
	return link ? live_owner(PHYS_PFN(__pa(link->vma->vm_mm))) : OWNER_NONE;
}

/* @head is no slab, and belongs to the living domain @owner. */
void perspective_check_use(struct page *head, u16 owner)
{
	unsigned long pfn = page_to_pfn(head);
	u16 user = domain_that_maps(head);

	if (user != OWNER_NONE && user != owner)
		perspective_found(FINDING_PRIVATE_PAGE, "frame %#lx, mapped by view %u, in view %u",
				  pfn, user, owner);
	if (PageHuge(head) || in_page_pool(head))
		perspective_found(FINDING_POOL_PAGE, "frame %#lx of %s in view %u", pfn,
				  PageHuge(head) ? "hugetlb" : "a page_pool", owner);
}

/* @entry is at @level, from 3 for the top table down to 1, and may lead to a table. */
static void check_table(u64 entry, int level)
{
	static const char *const names[] = { [1] = "PTE", [2] = "PMD", [3] = "PUD" };
	unsigned long pfn = PHYS_PFN(entry & PTE_PFN_MASK);
	const u64 *table = pfn_to_kaddr(pfn);
	int i;

	if (!(entry & _PAGE_PRESENT) || (entry & _PAGE_PSE) || pfn >= max_pfn)
		return;
	if (live_owner(pfn))
		perspective_found(FINDING_KERNEL_TABLE, "the %s table at frame %#lx in view %u",
				  names[level], pfn, live_owner(pfn));
	for (i = 0; level > 1 && i < PTRS_PER_PTE; i++) {
		/* KASAN's empty shadow repeats one table in every entry. */
		if (!i || table[i] != table[i - 1])
			check_table(table[i], level - 1);
	}
}

void perspective_check_kernel_tables(void)
{
	int i;

	for (i = KERNEL_PGD_BOUNDARY; i < PTRS_PER_PGD; i++)
		check_table(pgd_val(init_mm.pgd[i]), 3);
}
