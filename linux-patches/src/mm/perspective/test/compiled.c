// SPDX-License-Identifier: GPL-2.0-only
/* The gadgets that are in C, so that a defence in the compiler treats them as any other code. */
#include <linux/compiler.h>

#include "test.h"

/* 0, but only after two loads that the attacker has made slow. No pass adds anything to them. */
static __always_inline unsigned long slow_zero(u64 delay)
{
	asm volatile("mov (%0), %0; mov (%0), %0" : "+r" (delay) : : "memory");
	return delay;
}

static __always_inline void transmit(const u8 *data, u64 probe)
{
	const u8 *lines = (const u8 *)probe;

	READ_ONCE(lines[READ_ONCE(*data) % GADGET_VALUES * GADGET_STRIDE]);
}

/*
 * The usual target of the call below, and so in a traced view. It fills whole granules, so that
 * an ISV cache with coarse bits trusts it too.
 */
noinline __aligned(256)
void gadget_promoted(const void *data, unsigned long unused, u64 probe, u64 delay)
{
	transmit(data, probe);
	asm volatile(".balign 256" : : : "memory");
}

/* Calls `callee`, late. A defence that promotes its usual target has to compare as late. */
noinline void gadget_promotable_call(const void *data, unsigned long callee, u64 probe, u64 delay)
{
	gadget_settle_history();
	((gadget_t *)(callee + slow_zero(delay)))(data, 0, probe, delay);
	barrier();	/* no tail call */
}

/* A bounds-check bypass. Whatever check the compiler adds has only ever seen harmless data. */
noinline void gadget_bounds_compiled(const void *array, unsigned long index, u64 probe, u64 delay)
{
	shield_delay_checks();
	if (index <= slow_zero(delay))
		transmit(array + index, probe);
}
