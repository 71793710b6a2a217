// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the entry code leaves to C as a CPU passes between the two spaces. It all runs in the
 * full kernel, with interrupts off.
 */
#include <asm/tlbflush.h>
#include <asm/unistd.h>

#include "ward.h"

static_assert(offsetof(struct ward_cpu, visit) == WARD_CPU_VISIT);
static_assert(offsetof(struct ward_cpu, direct_calls) == WARD_CPU_DIRECT_CALLS);

DEFINE_PER_CPU_SECTION(bool, ward_restricted, "..local");
DEFINE_PER_CPU_SECTION(unsigned long, ward_restricted_calls, "..local");

/* As of the last return to user mode: the record, and the end of the restricted stack's frames. */
DEFINE_PER_CPU_SECTION(struct ward_cpu *, ward_cpu, "..local");
DEFINE_PER_CPU_SECTION(void *, ward_stack_end, "..local");

/* So that the entry code has a record to write in for every process. */
static DEFINE_PER_CPU(struct ward_cpu, no_space);

/* The stack has been copied. Only a profiler, which watches this function, needs @ip and @addr. */
noinstr void ward_switched(unsigned int cause, unsigned long ip, unsigned long addr)
{
	struct ward_cpu *cpu = raw_cpu_read(ward_cpu);

	/* All of the local page that a system call changes. */
	raw_cpu_write(__preempt_count, in_copy(cpu, __preempt_count));
	raw_cpu_write(hardirq_stack_inuse, in_copy(cpu, hardirq_stack_inuse));
	WRITE_ONCE(cpu->visit, 0);
	cpu->switches[cause]++;
	if (cause == WARD_BY_INTERRUPT)
		cpu->last_interrupted = cpu->visits;
}

static __always_inline void begin_visit(struct ward_cpu *cpu)
{
	u16 asid = raw_cpu_read(cpu_tlbstate.loaded_mm_asid);

	/* A full barrier, which pairs with the one in ward_shoot_down(). */
	arch_xchg(&cpu->visit, ++cpu->visits);
	if (arch_test_bit(asid, &cpu->stale) && arch_test_and_clear_bit(asid, &cpu->stale))
		raw_cpu_or(cpu_tlbstate.user_pcid_flush_mask, BIT(asid + 1));
}

static __always_inline void fill_local_page(struct ward_cpu *cpu)
{
	in_copy(cpu, current_task) = current;
	in_copy(cpu, cpu_current_top_of_stack) = raw_cpu_read(cpu_current_top_of_stack);
	in_copy(cpu, fixed_percpu_data).stack_canary = raw_cpu_read(fixed_percpu_data.stack_canary);
	in_copy(cpu, __preempt_count) = raw_cpu_read(__preempt_count);
	in_copy(cpu, hardirq_stack_inuse) = false;
}

/* The last call before PTI's return to user mode, which loads the restricted space. */
noinstr void ward_leave(void)
{
	struct perspective_domain *dom = READ_ONCE(current->perspective_domain);
	struct ward_cpu *cpu = raw_cpu_ptr(&no_space);
	phys_addr_t stack = 0;

	if (dom && ward_is_space_of(dom->dsv.ward, current->mm)) {
		cpu = &dom->dsv.ward->cpus[raw_smp_processor_id()];
		stack = ward_stack_frames(current);
		begin_visit(cpu);
		fill_local_page(cpu);
	}
	raw_cpu_write(ward_cpu, cpu);
	raw_cpu_write(ward_stack_end, __va(stack) + THREAD_SIZE);
	/* The entry code looks up only the calls below this number. */
	raw_cpu_write(cpu_tss_rw.x86_tss.sp1, stack ? NR_syscalls : 0);
}
