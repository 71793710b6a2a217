// SPDX-License-Identifier: GPL-2.0-only
/* The sites that may be patched, from the list that assembler/site.s leaves. */
#include <linux/kallsyms.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <asm/sections.h>

#include "internal.h"

#define CMP_SIZE	7

struct site *jumpswitch_sites __ro_after_init;
unsigned int jumpswitch_nr_sites __ro_after_init;

/* Init code is soon freed, and noinstr code may neither trap nor leave its section. */
static bool __init may_patch(const u8 *code)
{
	return is_kernel_text((unsigned long)code) &&
	       !memory_contains(__noinstr_text_start, __noinstr_text_end, (void *)code, 1);
}

static int __init by_address(const void *a, const void *b)
{
	return ((const struct site *)a)->code - ((const struct site *)b)->code;
}

static void __init decode(struct site *site)
{
	const u8 rex = site->code[0], modrm = site->code[2];

	site->reg = (rex & 1) << 3 | (modrm & 7);
	/* A jump's jz has a 32-bit displacement, and so an escape byte. */
	site->is_jump = site->code[CMP_SIZE] == 0x0f;
}

int __init jumpswitch_find_sites(unsigned int most_targets)
{
	const size_t listed = __jumpswitch_sites_end - __jumpswitch_sites;
	struct target *targets = kvcalloc(listed * most_targets, sizeof(*targets), GFP_KERNEL);
	struct site *site, *sites = kvcalloc(listed, sizeof(*sites), GFP_KERNEL);
	unsigned int found = 0;
	s32 *entry;

	if (!targets || !sites) {
		kvfree(targets);
		kvfree(sites);
		return -ENOMEM;
	}
	for (entry = __jumpswitch_sites; entry < __jumpswitch_sites_end; entry++)
		if (may_patch(offset_to_ptr(entry)))
			sites[found++].code = offset_to_ptr(entry);
	sort(sites, found, sizeof(*sites), by_address, NULL);

	jumpswitch_sites = sites;
	jumpswitch_nr_sites = found;
	for_each_site(site) {
		decode(site);
		site->targets = targets + (site - sites) * most_targets;
		INIT_LIST_HEAD(&site->stale);
	}
	return 0;
}
