// SPDX-License-Identifier: GPL-2.0-only
/* A space's page tables. A table stays until the space dies, so nothing here locks. */
#include "ward.h"

#define LEVEL_BITS	(PMD_SHIFT - PAGE_SHIFT)

static u64 *descend(u64 *entry, gfp_t gfp)
{
	unsigned long table;

	if (gfp && !READ_ONCE(*entry)) {
		table = get_zeroed_page(gfp);
		if (table && cmpxchg(entry, 0, __pa(table) | _KERNPG_TABLE))
			free_page(table);
	}
	return ward_next_level(READ_ONCE(*entry));
}

/* The entry that covers 2^@shift bytes at @addr. Missing tables are made if @gfp is not zero. */
u64 *ward_entry(struct ward_space *space, unsigned long addr, unsigned int shift, gfp_t gfp)
{
	unsigned int level = PGDIR_SHIFT;
	u64 *table = space->root;

	for (; table && level > shift; level -= LEVEL_BITS)
		table = descend(table + (addr >> level) % PTRS_PER_PTE, gfp);
	return table ? table + (addr >> shift) % PTRS_PER_PTE : NULL;
}

bool ward_map(struct ward_space *space, unsigned long addr, u64 entry, gfp_t gfp)
{
	u64 *slot = ward_entry(space, addr, PAGE_SHIFT, gfp);

	if (slot)
		WRITE_ONCE(*slot, entry);
	return slot;
}

/* The caller sees to the TLBs. */
void ward_unmap(struct ward_space *space, unsigned long addr)
{
	ward_map(space, addr, 0, 0);
}

static void free_table(u64 *table, unsigned int shift)
{
	unsigned int i;

	for (i = 0; table && shift > PAGE_SHIFT && i < PTRS_PER_PTE; i++)
		free_table(ward_next_level(table[i]), shift - LEVEL_BITS);
	free_page((unsigned long)table);
}

void ward_free_tables(struct ward_space *space)
{
	/* Those are the full kernel's own. */
	if (space->root)
		space->root[pgd_index(VMEMMAP_START)] = 0;
	free_table(space->root, PGDIR_SHIFT);
}
