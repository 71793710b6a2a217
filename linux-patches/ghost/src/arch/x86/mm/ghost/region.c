// SPDX-License-Identifier: GPL-2.0-only
/*
 * An application's ghost memory. It has page tables and no VMA, so nothing that goes by VMAs can
 * reach it: fork, ptrace, core dumps, pinning or swap. The mmap lock guards the tables.
 */
#include <linux/capability.h>
#include <linux/sched/signal.h>
#include <asm/pgalloc.h>
#include <asm/tlbflush.h>

#include "internal.h"

/* Where the kernel has a top-level table of its own, the slot is only in the application's. */
static p4d_t *root_of(struct mm_struct *mm)
{
	pgd_t *pgd = pgd_offset(mm, GHOST_START);

	if (static_cpu_has(X86_FEATURE_PTI))
		pgd = kernel_to_user_pgdp(pgd);
	return p4d_offset(pgd, GHOST_START);
}

static pmd_t *pmd_at(struct mm_struct *mm, unsigned long address)
{
	p4d_t *root = root_of(mm);
	pud_t *pud = p4d_none(*root) ? NULL : pud_offset(root, address);

	return pud && !pud_none(*pud) ? pmd_offset(pud, address) : NULL;
}

/* NULL unless a page is mapped there. */
static pte_t *pte_at(struct mm_struct *mm, unsigned long address)
{
	pmd_t *pmd = pmd_at(mm, address);
	pte_t *pte = pmd && !pmd_none(*pmd) ? pte_offset_kernel(pmd, address) : NULL;

	return pte && pte_present(*pte) ? pte : NULL;
}

struct page *ghost_page_at(struct mm_struct *mm, unsigned long address)
{
	pte_t *pte = address >= GHOST_START && address < GHOST_END ? pte_at(mm, address) : NULL;

	return pte ? pte_page(*pte) : NULL;
}

/* The first that is large enough, or 0. */
static unsigned long find_gap(struct mm_struct *mm, unsigned long size)
{
	unsigned long start = GHOST_START, end;

	for (end = start; end - start < size; end += PAGE_SIZE) {
		if (end == GHOST_END)
			return 0;
		if (pte_at(mm, end))
			start = end + PAGE_SIZE;
	}
	return start;
}

static int map_page(struct mm_struct *mm, unsigned long address)
{
	pud_t *pud = pud_alloc(mm, root_of(mm), address);
	pmd_t *pmd = pud ? pmd_alloc(mm, pud, address) : NULL;
	struct page *page;

	if (!pmd || pte_alloc(mm, pmd))
		return -ENOMEM;
	if (__account_locked_vm(mm, 1, true, current, capable(CAP_IPC_LOCK)))
		return -ENOMEM;
	page = ghost_take_frame();
	if (!page) {
		__account_locked_vm(mm, 1, false, current, true);
		return -ENOMEM;
	}
	set_pte(pte_offset_kernel(pmd, address), pte_mkdirty(mk_pte(page, PAGE_SHARED)));
	inc_mm_counter(mm, MM_ANONPAGES);
	return 0;
}

static void unmap_range(struct mm_struct *mm, unsigned long address, unsigned long end)
{
	struct page *page, *next;
	LIST_HEAD(unmapped);
	pte_t *pte;

	while (address < end) {
		pmd_t *pmd = pmd_at(mm, address);

		if (!pmd || pmd_none(*pmd)) {
			address = pmd_addr_end(address, end);
			continue;
		}
		pte = pte_at(mm, address);
		if (pte)
			list_add(&pte_page(ptep_get_and_clear(mm, address, pte))->lru, &unmapped);
		address += PAGE_SIZE;
	}
	flush_tlb_mm(mm);
	list_for_each_entry_safe(page, next, &unmapped, lru) {
		ghost_release_frame(page);
		dec_mm_counter(mm, MM_ANONPAGES);
		__account_locked_vm(mm, 1, false, current, true);
		cond_resched();
	}
}

static long map_range(struct mm_struct *mm, unsigned long size)
{
	unsigned long start = find_gap(mm, size), address;

	if (!start)
		return -ENOMEM;
	for (address = start; address - start < size; address += PAGE_SIZE) {
		int err = fatal_signal_pending(current) ? -EINTR : map_page(mm, address);

		if (err) {
			unmap_range(mm, start, address);
			return err;
		}
		cond_resched();
	}
	return start;
}

/* Only a kernel without ghost memory gives EINVAL. */
long ghost_map(unsigned long size)
{
	long address;

	if (!ghost_is_protected())
		return -EINVAL;
	if (!size || size > GHOST_SIZE)
		return -ERANGE;
	if (mmap_write_lock_killable(current->mm))
		return -EINTR;
	address = map_range(current->mm, size);
	mmap_write_unlock(current->mm);
	return address;
}

long ghost_unmap(unsigned long address, unsigned long size)
{
	if (!ghost_is_protected())
		return -EINVAL;
	if (!PAGE_ALIGNED(address) || address < GHOST_START || address >= GHOST_END ||
	    !size || size > GHOST_END - address)
		return -ERANGE;
	if (mmap_write_lock_killable(current->mm))
		return -EINTR;
	unmap_range(current->mm, address, address + PAGE_ALIGN(size));
	mmap_write_unlock(current->mm);
	return 0;
}

static void free_tables(struct mm_struct *mm)
{
	pud_t *puds = p4d_pgtable(*root_of(mm));
	pmd_t *pmds = pmd_at(mm, GHOST_START);
	int i;

	p4d_clear(root_of(mm));
	flush_tlb_mm(mm);
	for (i = 0; pmds && i < PTRS_PER_PMD; i++) {
		if (!pmd_none(pmds[i])) {
			pte_free(mm, pmd_pgtable(pmds[i]));
			mm_dec_nr_ptes(mm);
		}
	}
	if (pmds) {
		pmd_free(mm, pmds);
		mm_dec_nr_pmds(mm);
	}
	pud_free(mm, puds);
	mm_dec_nr_puds(mm);
}

void ghost_exit(struct mm_struct *mm)
{
	if (p4d_none(*root_of(mm)))
		return;
	mmap_write_lock(mm);
	unmap_range(mm, GHOST_START, GHOST_END);
	free_tables(mm);
	mmap_write_unlock(mm);
}
