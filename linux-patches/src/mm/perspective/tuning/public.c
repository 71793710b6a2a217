// SPDX-License-Identifier: GPL-2.0-only
/*
 * The pages on which the linker has gathered the variables of perspective_public_data.h
 * and perspective_public_percpu.h are in every DSV.
 */
#include <linux/mm.h>
#include <linux/percpu.h>

#include "../internal.h"

/* Each CPU's copy is boot-time memory in the direct map, and is never freed. */
void __init perspective_public_init(void)
{
	char *page;
	int cpu;

	for_each_possible_cpu(cpu) {
		for (page = __perspective_public_per_cpu_start;
		     page != __perspective_public_per_cpu_end; page += PAGE_SIZE) {
			void *copy = per_cpu_ptr((char __percpu __force *)page, cpu);

			perspective_owners[PHYS_PFN(per_cpu_ptr_to_phys(copy))] = OWNER_EVERYONE;
		}
	}
}

int perspective_grant_public(struct perspective_domain *dom)
{
	perspective_grant_everyones_frames(dom);
	return perspective_grant_range(dom, __perspective_public_start, __perspective_public_end);
}
