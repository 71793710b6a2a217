// SPDX-License-Identifier: GPL-2.0-only
/* The frames of ghost memory. While one may hold a secret, the kernel has no address for it. */
#include <linux/sched/mm.h>
#include <linux/set_memory.h>
#include <linux/spinlock.h>

#include "internal.h"

#define WINDOW	PUD_SIZE	/* any address in the lower half */

bool ghost_keeps_aliases __ro_after_init;

/* An address space that only erase() enters. */
static struct mm_struct *eraser __ro_after_init;
static pte_t *window __ro_after_init;
static DEFINE_SPINLOCK(eraser_lock);

/* A control for the leak test, and no defence. */
static int __init keep_aliases(char *unused)
{
	ghost_keeps_aliases = true;
	return 1;
}
__setup("ghost_keep_aliases", keep_aliases);

struct page *ghost_take_frame(void)
{
	struct page *page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);

	if (!page || ghost_keeps_aliases)
		return page;
	/* This also finds a frame that was once the kernel image's, or vmalloc's. */
	if (set_memory_np((unsigned long)page_address(page), 1)) {
		set_direct_map_default_noflush(page);
		__free_page(page);
		return NULL;
	}
	return page;
}

/* Through the direct map, other CPUs could read the frame meanwhile. */
static void erase(struct page *page)
{
	unsigned long flags, own, address = WINDOW, words = PAGE_SIZE / sizeof(u64);

	spin_lock_irqsave(&eraser_lock, flags);
	set_pte(window, mk_pte(page, __pgprot(pgprot_val(PAGE_KERNEL) & ~_PAGE_GLOBAL)));
	own = __read_cr3() & ~CR3_NOFLUSH;
	/* No task has the TLB's tag 0, and each of these writes flushes it. */
	asm volatile("mov %[eraser], %%cr3; rep stosq; mov %[eraser], %%cr3; mov %[own], %%cr3"
		     : "+&D" (address), "+&c" (words)
		     : "a" (0UL), [eraser] "r" (__sme_pa(eraser->pgd)), [own] "r" (own)
		     : "memory");
	pte_clear(eraser, WINDOW, window);
	spin_unlock_irqrestore(&eraser_lock, flags);
}

/* No TLB may still have the application's mapping of it. */
void ghost_release_frame(struct page *page)
{
	erase(page);
	set_direct_map_default_noflush(page);
	__free_page(page);
}

static int __init eraser_init(void)
{
	spinlock_t *lock;

	eraser = mm_alloc();
	window = eraser ? get_locked_pte(eraser, WINDOW, &lock) : NULL;
	if (!window)
		panic("ghost: no memory for the eraser's page tables");
	pte_unmap_unlock(window, lock);
	return 0;
}
core_initcall(eraser_init);
