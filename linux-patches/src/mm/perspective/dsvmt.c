// SPDX-License-Identifier: GPL-2.0-only
/*
 * The data speculation view metadata table, as the hardware walks it. Bits change
 * by atomic operations and nodes stay until the table dies, so nothing here locks.
 * Callers invalidate the view caches after a change.
 */
#include <linux/atomic.h>
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <asm/cpu_entry_area.h>

#include "internal.h"

#define WINDOW_SIZE	BIT_ULL(PERSPECTIVE_WINDOW_SHIFT)
#define FANOUT		PERSPECTIVE_DSVMT_FANOUT
#define ROOTS_BYTES	(PERSPECTIVE_WINDOWS * PERSPECTIVE_DSVMT_TABLE_BYTES)

unsigned long dsvmt_window_base(enum perspective_window window)
{
	const unsigned long bases[PERSPECTIVE_WINDOWS] = {
		[WINDOW_DIRECT] = PAGE_OFFSET,
		[WINDOW_VMALLOC] = VMALLOC_START,
		[WINDOW_VMEMMAP] = VMEMMAP_START,
		[WINDOW_IMAGE] = -WINDOW_SIZE,
		/* Dynamic per-CPU chunks grow down from the end of vmalloc space. */
		[WINDOW_PERCPU] = VMALLOC_END + 1 - WINDOW_SIZE,
		[WINDOW_ENTRY_AREA] = CPU_ENTRY_AREA_BASE,
	};

	return bases[window];
}

u64 *dsvmt_alloc_roots(void)
{
	return alloc_pages_exact(ROOTS_BYTES, GFP_PERSPECTIVE | __GFP_ZERO);
}

/* The window must have no nodes. */
void dsvmt_grant_window(u64 *roots, enum perspective_window window)
{
	memset64(roots + window * FANOUT, PERSPECTIVE_DSVMT_ALL, FANOUT);
}

/* The node below @entry. A missing one is made if @gfp is not zero. */
static void *descend(u64 *entry, size_t size, gfp_t gfp)
{
	void *node;

	if (gfp && !READ_ONCE(*entry)) {
		/* kmalloc aligns a power of two to its size. */
		node = perspective_fault(FAIL_NODES) ? NULL : kzalloc(size, gfp);
		if (node && cmpxchg(entry, 0, __pa(node) | PERSPECTIVE_DSVMT_NEXT))
			kfree(node);
	}
	return dsvmt_next_level(READ_ONCE(*entry));
}

/* The leaf for an address outside the direct map, and the page's bit in it. */
static unsigned long *find_leaf(struct dsvmt *table, unsigned long addr, gfp_t gfp,
				unsigned long *bit)
{
	unsigned long offset;
	u64 *root, *middle;
	int window;

	for (window = WINDOW_DIRECT + 1; window < PERSPECTIVE_WINDOWS; window++) {
		offset = addr - dsvmt_window_base(window);
		if (offset >= WINDOW_SIZE)
			continue;

		root = table->roots + window * FANOUT;
		middle = descend(root + (offset >> PERSPECTIVE_DSVMT_ROOT_SHIFT),
				 PERSPECTIVE_DSVMT_TABLE_BYTES, gfp);
		if (!middle)
			return NULL;
		*bit = (offset >> PERSPECTIVE_DSVMT_PAGE_SHIFT) % FANOUT;
		return descend(middle + (offset >> PERSPECTIVE_DSVMT_MIDDLE_SHIFT) % FANOUT,
			       PERSPECTIVE_DSVMT_LEAF_BYTES, gfp);
	}
	return NULL;
}

/* False if the page has no leaf and none could be made: the view is unchanged. */
bool dsvmt_grant(struct dsvmt *table, unsigned long addr, gfp_t gfp)
{
	unsigned long bit = 0, *leaf = find_leaf(table, addr, gfp, &bit);

	if (leaf || perspective_fault(UNCHECKED_NODES))
		set_bit(bit, leaf);
	return leaf;
}

void dsvmt_revoke(struct dsvmt *table, unsigned long addr)
{
	unsigned long bit, *leaf = find_leaf(table, addr, 0, &bit);

	if (leaf)
		clear_bit(bit, leaf);
}

/* A block is aligned to its size, so it is part of one word or fills whole words. */
static __always_inline void change_frames(struct dsvmt *table, unsigned long pfn,
					  unsigned int order, bool grant)
{
	atomic_long_t *word = (atomic_long_t *)table->frames + BIT_WORD(pfn);
	unsigned long mask = BITMAP_LAST_WORD_MASK(1UL << order) << pfn % BITS_PER_LONG;
	unsigned long i;

	for (i = 0; i < BITS_TO_LONGS(1UL << order); i++) {
		if (grant)
			atomic_long_or(mask, word + i);
		else
			atomic_long_andnot(mask, word + i);
	}
}

void dsvmt_grant_frames(struct dsvmt *table, unsigned long pfn, unsigned int order)
{
	change_frames(table, pfn, order, true);
}

void dsvmt_revoke_frames(struct dsvmt *table, unsigned long pfn, unsigned int order)
{
	change_frames(table, pfn, order, false);
}

/* The direct map's leaves exist from the start: the page allocator cannot make them. */
int dsvmt_create(struct dsvmt *table)
{
	unsigned long leaf, nr_leaves = DIV_ROUND_UP(max_pfn, FANOUT);
	u64 *middle;

	table->roots = dsvmt_alloc_roots();
	table->frames = kvzalloc(PAGE_ALIGN(nr_leaves * PERSPECTIVE_DSVMT_LEAF_BYTES),
				 GFP_PERSPECTIVE);
	if (!table->roots || !table->frames)
		return -ENOMEM;

	for (leaf = 0; leaf < nr_leaves; leaf++) {
		middle = descend(table->roots + WINDOW_DIRECT * FANOUT + leaf / FANOUT,
				 PERSPECTIVE_DSVMT_TABLE_BYTES, GFP_PERSPECTIVE);
		if (!middle)
			return -ENOMEM;
		middle[leaf % FANOUT] = PERSPECTIVE_DSVMT_NEXT |
			slow_virt_to_phys(table->frames + BIT_WORD(leaf * FANOUT));
	}
	return 0;
}

/* Also undoes a dsvmt_create() that failed. */
void dsvmt_destroy(struct dsvmt *table)
{
	unsigned long i, j;
	u64 *middle;

	kvfree(table->frames);
	if (!table->roots)
		return;

	for (i = 0; i < PERSPECTIVE_WINDOWS * FANOUT; i++) {
		middle = dsvmt_next_level(table->roots[i]);
		if (middle && i / FANOUT != WINDOW_DIRECT) {
			for (j = 0; j < FANOUT; j++)
				kfree(dsvmt_next_level(middle[j]));
		}
		kfree(middle);
	}
	free_pages_exact(table->roots, ROOTS_BYTES);
}
