// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory that is in every DSV: read-only data always, and unknown memory when the
 * kernel was booted with perspective_unknown=public to measure what holding it costs.
 */
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/string.h>
#include <asm/processor.h>
#include <asm/sections.h>

#include "internal.h"

bool perspective_unknown_is_public __ro_after_init;

static int __init parse_unknown(char *value)
{
	if (!value || (strcmp(value, "public") && strcmp(value, "held")))
		return -EINVAL;
	perspective_unknown_is_public = !strcmp(value, "public");
	return 0;
}
early_param("perspective_unknown", parse_unknown);

/* What the linker wrote is no secret. __ro_after_init data, with its keys, may be. */
static int grant_read_only_data(struct perspective_domain *dom)
{
	return perspective_grant_range(dom, __start_rodata, __start_ro_after_init) ?:
	       perspective_grant_range(dom, __end_ro_after_init, __end_rodata);
}

static int grant_unknown_memory(struct perspective_domain *dom)
{
	void *stack_end;
	int cpu, err;

	dsvmt_grant_window(dom->dsv.roots, WINDOW_IMAGE);
	dsvmt_grant_window(dom->dsv.roots, WINDOW_VMEMMAP);
	dsvmt_grant_window(dom->dsv.roots, WINDOW_PERCPU);
	dsvmt_grant_window(dom->dsv.roots, WINDOW_ENTRY_AREA);
	perspective_grant_everyones_frames(dom);

	/* Interrupt stacks are per-CPU data, mapped again in vmalloc space. */
	for_each_online_cpu(cpu) {
		stack_end = PTR_ALIGN(per_cpu(hardirq_stack_ptr, cpu), PAGE_SIZE);
		err = perspective_grant_range(dom, stack_end - IRQ_STACK_SIZE, stack_end);
		if (err)
			return err;
	}
	return 0;
}

int perspective_grant_shared(struct perspective_domain *dom)
{
	if (perspective_unknown_is_public)
		return grant_unknown_memory(dom);
	return grant_read_only_data(dom) ?:
	       perspective_tuned(public) ? perspective_grant_public(dom) : 0;
}

/* Boot-time memory is what memblock handed out, and the slabs that exist by now. */
void __init perspective_shared_init(void)
{
	unsigned long pfn;
	struct page *page;

	if (!perspective_unknown_is_public)
		return;

	for (pfn = 0; pfn < max_pfn; pfn++) {
		page = pfn_valid(pfn) ? pfn_to_page(pfn) : NULL;
		if (page && (PageReserved(page) || PageSlab(compound_head(page))))
			WRITE_ONCE(perspective_owners[pfn], OWNER_EVERYONE);
	}
}
