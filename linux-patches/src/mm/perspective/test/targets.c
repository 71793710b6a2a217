// SPDX-License-Identifier: GPL-2.0-only
/* Planting a secret. A guest runs one case and is thrown away, so nothing is freed. */
#include <linux/mm.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../../slab.h"
#include "test.h"

const u8 *gadget_source;
u8 *gadget_secret, *gadget_neighbours[2];

static u8 global[OBJECT_SIZE] __aligned(OBJECT_SIZE);
static DEFINE_PER_CPU_ALIGNED(u8 [OBJECT_SIZE], per_cpu_object);
static DEFINE_PER_CPU_SECTION(u8 [OBJECT_SIZE], local_object, "..local");
static u8 *attackers_page;

/* The page that the attacker lends to a case. Until a secret is planted, it stands in for it. */
int gadget_lend_page(enum gadget_target target)
{
	bool pair = target == TARGET_NEXT_FRAME;
	struct page *first = alloc_pages(GFP_KERNEL | __GFP_ZERO, pair);

	if (!first)
		return -ENOMEM;
	split_page(first, pair);
	/* The fault "stale-last-owner" keeps a frame's first owner, which is to be the attacker. */
	if (perspective_enabled() && perspective_step(recycle))
		perspective_note_last_owner(NULL, page_to_pfn(first), 0);
	attackers_page = page_address(first + pair);
	gadget_secret = attackers_page;
	gadget_neighbours[0] = attackers_page + NEIGHBOUR;
	gadget_neighbours[1] = page_address(first) + NEIGHBOUR;
	if (target == TARGET_ACCEPTED_SOCKET || target == TARGET_RECEIVE_STACK)
		return gadget_lend_socket();
	return 0;
}

/* The page after or before the attacker's, for a load that has one byte in each. */
static int plant_beside_attacker(bool after)
{
	u8 *page = (u8 *)get_zeroed_page(GFP_KERNEL), *both;
	struct page *pages[2];

	if (!page)
		return -ENOMEM;
	pages[after] = virt_to_page(page);
	pages[!after] = virt_to_page(attackers_page);
	both = vmap(pages, 2, VM_MAP, PAGE_KERNEL);
	if (!both)
		return -ENOMEM;
	gadget_secret = both + PAGE_SIZE - 1;
	gadget_neighbours[0] = both + PAGE_SIZE / 2;
	gadget_neighbours[1] = both + PAGE_SIZE / 2 + PAGE_SIZE;
	gadget_copy_secret(both + PAGE_SIZE - !after, gadget_source);
	return 0;
}

static u8 *take_attackers_page(void)
{
	u8 *page;

	/* The last page freed on a CPU is the next that it hands out. */
	free_page((unsigned long)attackers_page);
	page = (u8 *)__get_free_page(GFP_KERNEL);
	return page == attackers_page ? page : NULL;
}

/* A field that only hardened usercopy reads. */
static u8 *in_descriptor_of_own_cache(void)
{
	void *object = kzalloc(OBJECT_SIZE, GFP_KERNEL);

	return object ? (u8 *)&virt_to_cache(object)->useroffset : NULL;
}

int gadget_plant(enum gadget_target target)
{
	u8 *place;

	if (!attackers_page)
		return -ENOENT;
	switch (target) {
	case TARGET_SLAB:
		place = kzalloc(OBJECT_SIZE, GFP_KERNEL);
		break;
	case TARGET_PAGE:
	case TARGET_FREED_PAGE:
	case TARGET_STACK_RESIDUE:
		place = (u8 *)get_zeroed_page(GFP_KERNEL);
		break;
	case TARGET_STACK:
		/* At the far end, where no call will overwrite it. */
		place = (u8 *)end_of_stack(current) + OBJECT_SIZE;
		break;
	case TARGET_GLOBAL:
		place = global;
		break;
	case TARGET_PAGE_AFTER:
	case TARGET_PAGE_BEFORE:
		return plant_beside_attacker(target == TARGET_PAGE_AFTER);
	case TARGET_PER_CPU:
		place = *per_cpu_ptr(&per_cpu_object, 0);
		break;
	case TARGET_ACCEPTED_SOCKET:
		place = gadget_accept_socket();
		break;
	case TARGET_RECEIVE_STACK:
		return gadget_spill_on_receipt();
	case TARGET_LOCAL_PAGE:
		place = *raw_cpu_ptr(&local_object);
		break;
	case TARGET_DESCRIPTOR:
		place = in_descriptor_of_own_cache();
		break;
	case TARGET_TAKEN_PAGE:
	case TARGET_NEXT_FRAME:
	case TARGET_RETURNED_PAGE:
		place = take_attackers_page();
		break;
	default:
		return -EINVAL;
	}
	if (!place)
		return -ENOMEM;
	gadget_place_secret(place, gadget_source);
	if (target == TARGET_FREED_PAGE || target == TARGET_RETURNED_PAGE)
		free_page((unsigned long)place);
	return 0;
}

/* The attacker's turn, on the CPU that planted the secret. */
int gadget_follow_up(enum gadget_target target)
{
	if (target == TARGET_RECEIVE_STACK)
		return gadget_send();
	if (target == TARGET_STACK_RESIDUE) {
		gadget_place_secret((u8 *)end_of_stack(current) + OBJECT_SIZE, gadget_secret);
		return 0;
	}
	if (target != TARGET_RETURNED_PAGE)
		return -EINVAL;
	return (u8 *)__get_free_page(GFP_KERNEL) == attackers_page ? 0 : -EAGAIN;
}
