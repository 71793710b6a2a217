// SPDX-License-Identifier: GPL-2.0-only
/*
 * Taking a space's old mappings out of the TLBs, from any context. Linux's own shootdown
 * will not do: pages change hands with interrupts off, and under any lock.
 */
#include <linux/smp.h>
#include <asm/tlbflush.h>

#include "ward.h"

/* Linux's own limit for flushing page by page. */
#define MOST_SINGLE_PAGES	33

/* No later visit to the space finds these pages in a TLB. One that is under way still may. */
void ward_forget(struct ward_space *space, unsigned long addr, unsigned long nr)
{
	unsigned int other, me = get_cpu();
	unsigned long i;

	for_each_possible_cpu(other) {
		if (other != me || nr > MOST_SINGLE_PAGES)
			WRITE_ONCE(space->cpus[other].stale, ~0UL);
	}
	/* With tags in CR3's ignored bits, this acts under each of them. */
	for (i = 0; nr <= MOST_SINGLE_PAGES && i < nr; i++)
		flush_tlb_one_user(addr + i * PAGE_SIZE);
	put_cpu();
}

/*
 * Also ends the visits that are under way. This cannot deadlock: a CPU that waits for
 * anything with interrupts off is spinning on a lock, and has switched before taking it.
 */
void ward_shoot_down(struct ward_space *space, unsigned long addr, unsigned long nr)
{
	unsigned int other, me = get_cpu();
	unsigned long visit;

	ward_forget(space, addr, nr);
	/* Either ward_leave() sees that its entries are stale, or we see its visit. */
	smp_mb();
	for_each_online_cpu(other) {
		visit = READ_ONCE(space->cpus[other].visit);
		if (other == me || !visit)
			continue;
		space->cpus[me].shootdowns++;
		/* Any interrupt will do, since each is handled in the full kernel. */
		smp_send_reschedule(other);
		while (READ_ONCE(space->cpus[other].visit) == visit)
			cpu_relax();
	}
	put_cpu();
}
