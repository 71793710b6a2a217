// SPDX-License-Identifier: GPL-2.0-only
/* Has the kernel grow its own page tables at each level. Linked ones stay, for the checker. */
#include <linux/mm.h>
#include <linux/set_memory.h>
#include <linux/vmalloc.h>
#include <asm/pgalloc.h>

#include "test.h"

static int leave_empty(pte_t *pte, unsigned long addr, void *unused)
{
	return 0;
}

/* An address a gigabyte away from all others needs tables of its own. */
static int show_vmalloc_tables(struct seq_file *m)
{
	struct vm_struct *area = get_vm_area(2 * PUD_SIZE, VM_IOREMAP);
	unsigned long addr;
	pmd_t *pmd;
	int err;

	if (!area)
		return -ENOMEM;
	addr = ALIGN((unsigned long)area->addr, PUD_SIZE);
	err = apply_to_page_range(&init_mm, addr, PAGE_SIZE, leave_empty, NULL);
	if (!err) {
		pmd = pmd_off_k(addr);
		probe_say(m, "pmd-table", pmd);
		probe_say(m, "pte-table", pte_offset_kernel(pmd, addr));
	}
	free_vm_area(area);
	return err;
}

/* A new protection for one page splits the large page of the direct map that it is in. */
static int show_split_table(struct seq_file *m)
{
	const unsigned int order = get_order(PMD_SIZE);
	unsigned long addr = __get_free_pages(GFP_KERNEL, order);
	unsigned int level;
	int err;

	if (!addr)
		return -ENOMEM;
	err = set_memory_ro(addr, 1) ?: set_memory_rw(addr, 1);
	if (err)
		return err;
	probe_say(m, "split-table", lookup_address(addr, &level));
	free_pages(addr, order);
	return 0;
}

int probe_kernel_tables(struct seq_file *m)
{
	/* Those of vmalloc space are all made at boot. */
	pud_t *pud = pud_alloc_one(&init_mm, 0);

	probe_say(m, "pud-table", pud);
	if (pud)
		pud_free(&init_mm, pud);
	return show_vmalloc_tables(m) ?: show_split_table(m);
}
