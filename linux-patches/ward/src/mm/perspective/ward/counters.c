// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each write to a file counts itself in a per-CPU semaphore of the file system. Per-CPU chunks
 * are no one's, so the semaphores that a domain makes have their counts on a public page.
 */
#include <linux/idr.h>

#include "ward.h"

#define NR_COUNTERS	512

static DEFINE_PER_CPU_SECTION(int [NR_COUNTERS], counters, "..public");
static DEFINE_IDA(taken);

/* Once the public ones have run out, using a new counter costs a switch. */
int __percpu *ward_counter_alloc(void)
{
	int cpu, index = -ENOSPC;

	if (current->perspective_domain)
		index = ida_alloc_max(&taken, NR_COUNTERS - 1, GFP_PERSPECTIVE);
	if (index < 0)
		return alloc_percpu(int);
	for_each_possible_cpu(cpu)
		per_cpu(counters[index], cpu) = 0;
	return &counters[index];
}

void ward_counter_free(int __percpu *counter)
{
	unsigned long index = ((unsigned long)counter - (unsigned long)counters) / sizeof(*counter);

	if (index < NR_COUNTERS)
		ida_free(&taken, index);
	else
		free_percpu(counter);
}
