// SPDX-License-Identifier: GPL-2.0-only
/*
 * Work that a domain's task does for others: in their address spaces, or on their packets.
 * What it allocates meanwhile is no one's. Work that cannot sleep also leaves the task's
 * stack, which is in the domain's view, for the interrupt stack, which is in none.
 */
#include <linux/irqflags.h>
#include <linux/mm.h>
#include <linux/rcupdate.h>

#include "internal.h"

/* If this returns true, call perspective_leave_mm() when the work on @mm is done. */
bool perspective_enter_mm(struct mm_struct *mm)
{
	struct perspective_domain *dom = current->perspective_domain;

	if (!dom || mm == current->mm || (current->flags & PF_FOR_OTHERS) ||
	    perspective_fault(ANY_ADDRESS_SPACE))
		return false;
	/* No task leaves a domain, so an address space that the domain made is still its own. */
	if (READ_ONCE(perspective_owners[PHYS_PFN(__pa(mm))]) == dom->id)
		return false;
	current->flags |= PF_FOR_OTHERS;
	return true;
}

void perspective_leave_mm(void)
{
	current->flags &= ~PF_FOR_OTHERS;
}

/* For the network stack, which handles anyone's packets wherever bottom halves are off. */
bool perspective_task_is_borrowed(void)
{
	/* With the receive step, a softirq can be on a domain's stack whatever task runs. */
	return in_softirq() && !irqstack_active() && !perspective_fault(BORROWED_TASK) &&
	       (current->perspective_domain || perspective_receives());
}

struct call {
	int (*work)(void *arg);
	void *arg;
	unsigned long irq_flags;
	int result;
};

static void make_call(void *data)
{
	struct call *call = data;

	local_irq_restore(call->irq_flags);
	call->result = call->work(call->arg);
	local_irq_disable();
}

/* The interrupt stack must be free, and no softirq may start before this returns. */
int perspective_call_for_others(int (*work)(void *), void *arg)
{
	unsigned int outer_scope = current->flags & PF_FOR_OTHERS;
	struct call call = { .work = work, .arg = arg };

	current->flags |= PF_FOR_OTHERS;
	/* An interrupt that found the stack taken before we are on it would stay on the task's. */
	local_irq_save(call.irq_flags);
	run_on_irqstack(make_call, &call);
	local_irq_restore(call.irq_flags);
	current_restore_flags(outer_scope, PF_FOR_OTHERS);
	return call.result;
}
