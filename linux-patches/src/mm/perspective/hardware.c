// SPDX-License-Identifier: GPL-2.0-only
/* The model-specific registers that drive the view caches. */
#include <linux/cpuhotplug.h>
#include <linux/printk.h>
#include <linux/smp.h>
#include <asm/msr.h>
#include <asm/processor.h>
#include <asm/sections.h>

#include "internal.h"

static DEFINE_STATIC_KEY_TRUE(hardware_present);
static unsigned long isv_base __ro_after_init;
static unsigned long text_size __ro_after_init;

static void write_register(u32 msr, u64 value)
{
	if (static_branch_likely(&hardware_present))
		wrmsrl(msr, value);
}

/* The linker puts the variables of <linux/perspective_percpu.h> beside the canary. */
static void load_local_page_of(unsigned int cpu)
{
	write_register(MSR_PERSPECTIVE_LOCAL, (unsigned long)per_cpu_ptr(&fixed_percpu_data, cpu));
}

static void load_view(struct perspective_domain *dom)
{
	if (perspective_fault(WRONG_LOCAL_PAGE))
		load_local_page_of((smp_processor_id() + 1) % num_online_cpus());
	perspective_check_view_loaded(dom ? dom->id : PERSPECTIVE_EMPTY_VIEW);
	write_register(MSR_PERSPECTIVE_VIEW,
		       dom ? READ_ONCE(dom->view) : PERSPECTIVE_EMPTY_VIEW);
}

void perspective_switch(struct task_struct *prev, struct task_struct *next)
{
	struct perspective_domain *dom = READ_ONCE(next->perspective_domain);

	/*
	 * If prev joined next's domain a moment ago, this CPU stays on the empty
	 * view, which is safe, until perspective_reload_views() reaches it.
	 */
	if (dom != READ_ONCE(prev->perspective_domain) && !perspective_fault(NO_SWITCH)) {
		/* It is prev's until switch_to(), and no function that checks it returns first. */
		this_cpu_write(fixed_percpu_data.stack_canary, 0);
		load_view(dom);
		/* switch_to() replaces only the registers that a call preserves. */
		perspective_clear_registers();
	}
}

static void reload_view(void *unused)
{
	load_view(READ_ONCE(current->perspective_domain));
}

/* Follows any change to a task's domain or to a domain's view register. */
void perspective_reload_views(void)
{
	on_each_cpu(reload_view, NULL, true);
}

void perspective_invalidate_pages(struct perspective_domain *dom,
				  unsigned long addr, unsigned long nr)
{
	BUILD_BUG_ON(MAX_ORDER_NR_PAGES > PERSPECTIVE_INV_MAX_PAGES);

	if (perspective_fault(NO_PAGE_INVALIDATE))
		return;
	this_cpu_inc(dom->counters->invalidations);
	write_register(MSR_PERSPECTIVE_INVALIDATE,
		       dom->id | (addr & PERSPECTIVE_INV_ADDR_MASK) |
		       (nr - 1) << PERSPECTIVE_INV_COUNT_SHIFT);
}

/* @which: PERSPECTIVE_INV_ALL_ISV, PERSPECTIVE_INV_ALL_DSV or both */
void perspective_invalidate_view(struct perspective_domain *dom, u64 which)
{
	if (which == PERSPECTIVE_INV_ALL_ISV && perspective_fault(NO_ISV_INVALIDATE))
		return;
	write_register(MSR_PERSPECTIVE_INVALIDATE, dom->id | which);
}

/* Have this CPU compare what it has cached of the view with memory. */
void perspective_self_test(struct perspective_domain *dom)
{
	write_register(MSR_PERSPECTIVE_SELF_TEST, READ_ONCE(dom->view));
}

static int configure_cpu(unsigned int cpu)
{
	int window;

	write_register(MSR_PERSPECTIVE_TEXT_BASE, (unsigned long)_stext);
	write_register(MSR_PERSPECTIVE_TEXT_SIZE, text_size);
	write_register(MSR_PERSPECTIVE_ISV_BASE, isv_base);
	for (window = 0; window < PERSPECTIVE_WINDOWS; window++)
		write_register(MSR_PERSPECTIVE_WINDOW(window),
			       dsvmt_window_base(window));
	load_local_page_of(cpu);
	load_view(NULL);
	return 0;
}

/* The ISV pages are mapped from @base on, and each view's cover @size bytes of text. */
int __init perspective_hardware_init(unsigned long base, unsigned long size)
{
	int state;

	isv_base = base;
	text_size = size;
	if (wrmsrl_safe(MSR_PERSPECTIVE_VIEW, PERSPECTIVE_EMPTY_VIEW)) {
		pr_warn("perspective: no view hardware; views are kept but not enforced\n");
		static_branch_disable(&hardware_present);
	}
	state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "mm/perspective:online",
				  configure_cpu, NULL);
	return min(state, 0);
}
