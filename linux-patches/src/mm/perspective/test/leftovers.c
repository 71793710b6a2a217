// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading /proc/perspective_leftovers shows what handlers and other tasks leave to a domain.
 * The reader stays on one CPU, while a task of its domain spins in user mode on SPINNER_CPU.
 */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/kthread.h>
#include <linux/proc_fs.h>
#include <trace/events/sched.h>
#include <asm/apic.h>
#include <asm/irq_regs.h>
#include <asm/nmi.h>

#include "test.h"

#define SPINNER_CPU	1
#define TRIES		10
#define TAG		0x6bc5a11ce0ddf00dULL

static struct perspective_domain *reader;
static const void *interrupt_frame, *softirq_frame, *nmi_frame;

static bool interrupts_spinner(struct pt_regs *regs)
{
	return regs && user_mode(regs) && current->perspective_domain == reader;
}

static void in_softirq_of_spinner(struct tasklet_struct *tasklet)
{
	if (current->perspective_domain == reader)
		WRITE_ONCE(softirq_frame, (void *)current_stack_pointer);
}

static enum hrtimer_restart in_interrupt_of_spinner(struct hrtimer *timer)
{
	static DECLARE_TASKLET(tasklet, in_softirq_of_spinner);

	if (interrupts_spinner(get_irq_regs())) {
		WRITE_ONCE(interrupt_frame, (void *)current_stack_pointer);
		tasklet_schedule(&tasklet);
	}
	return HRTIMER_NORESTART;
}

static void start_here(void *timer)
{
	hrtimer_start(timer, ms_to_ktime(1), HRTIMER_MODE_REL_PINNED);
}

static int in_nmi_of_spinner(unsigned int type, struct pt_regs *regs)
{
	if (interrupts_spinner(regs))
		WRITE_ONCE(nmi_frame, (void *)current_stack_pointer);
	return NMI_HANDLED;
}

static int show_stacks(struct seq_file *m)
{
	struct hrtimer timer;
	int err, i;

	reader = current->perspective_domain;
	hrtimer_init_on_stack(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	timer.function = in_interrupt_of_spinner;
	for (i = 0; i < TRIES && !READ_ONCE(softirq_frame); i++) {
		smp_call_function_single(SPINNER_CPU, start_here, &timer, true);
		msleep(20);
	}
	hrtimer_cancel(&timer);
	destroy_hrtimer_on_stack(&timer);

	err = register_nmi_handler(NMI_LOCAL, in_nmi_of_spinner, 0, "perspective");
	if (err)
		return err;
	for (i = 0; i < TRIES && !READ_ONCE(nmi_frame); i++) {
		apic->send_IPI(SPINNER_CPU, NMI_VECTOR);
		msleep(20);
	}
	unregister_nmi_handler(NMI_LOCAL, "perspective");

	probe_say(m, "interrupt-stack", xchg(&interrupt_frame, NULL));
	probe_say(m, "softirq-stack", xchg(&softirq_frame, NULL));
	probe_say(m, "nmi-stack", xchg(&nmi_frame, NULL));
	return 0;
}

/* Into those that a function need not preserve, and that compilers use last. */
static __always_inline void tag_registers(u64 tag)
{
	asm volatile("mov %0, %%r8; mov %0, %%r9; mov %0, %%r10; mov %0, %%r11"
		     : : "a" (tag) : "r8", "r9", "r10", "r11", "memory");
}

static __always_inline bool registers_have_tag(void)
{
	u64 a, b, c, d;

	asm volatile("mov %%r8, %0; mov %%r9, %1; mov %%r10, %2; mov %%r11, %3"
		     : "=a" (a), "=b" (b), "=c" (c), "=d" (d) : : "memory");
	return a == TAG || b == TAG || c == TAG || d == TAG;
}

static void tag_in_softirq(struct tasklet_struct *tasklet)
{
	tag_registers(TAG);
}

/* Where tracers look at the outgoing task. Earlier tags would be lost in load tracking. */
static void tag_in_switch(void *thread, bool preempt, struct task_struct *prev,
			  struct task_struct *next, unsigned int prev_state)
{
	if (prev == thread)
		tag_registers(TAG);
}

static int take_turns(void *unused)
{
	while (!kthread_should_stop())
		schedule();
	return 0;
}

static int show_registers(struct seq_file *m)
{
	static DECLARE_TASKLET(tasklet, tag_in_softirq);
	unsigned int i, after_softirq = 0, after_switch = 0;
	struct task_struct *thread;
	unsigned long switches;
	int err;

	for (i = 0; i < TRIES; i++) {
		local_bh_disable();
		tasklet_schedule(&tasklet);
		tag_registers(0);
		local_bh_enable();
		after_softirq += registers_have_tag();
	}

	thread = kthread_create(take_turns, NULL, "perspective");
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	kthread_bind(thread, raw_smp_processor_id());
	err = register_trace_sched_switch(tag_in_switch, thread);
	wake_up_process(thread);
	/* Both stay runnable, so the scheduler picks whichever has run less. */
	switches = current->nivcsw;
	while (current->nivcsw - switches < TRIES) {
		tag_registers(0);
		schedule();
		after_switch += registers_have_tag();
	}
	kthread_stop(thread);
	if (err)
		return err;
	unregister_trace_sched_switch(tag_in_switch, thread);

	seq_printf(m, "tags-after-softirq %u\ntags-after-switch %u\n", after_softirq, after_switch);
	return 0;
}

static int leftovers_show(struct seq_file *m, void *v)
{
	if (!current->perspective_domain || !cpu_online(SPINNER_CPU))
		return -ENODEV;
	return show_stacks(m) ?: show_registers(m);
}

static int __init leftovers_init(void)
{
	return proc_create_single("perspective_leftovers", 0400, NULL, leftovers_show) ? 0 : -ENOMEM;
}
device_initcall(leftovers_init);
