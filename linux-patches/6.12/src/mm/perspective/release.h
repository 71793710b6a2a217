/* SPDX-License-Identifier: GPL-2.0-only */
/* What mm/perspective/ uses of earlier releases, in terms of Linux 6.12. */
#ifndef _MM_PERSPECTIVE_RELEASE_H
#define _MM_PERSPECTIVE_RELEASE_H

#include <linux/buildid.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <asm/irq_stack.h>

#define SLAB_CACHE_OFFSET	offsetof(struct slab, slab_cache)
#define virt_to_cache(object)	(virt_to_slab(object)->slab_cache)

/* A slab is a type of page, and has no flag. No page has this one, so a profile names no cache. */
#define PG_slab			NR_PAGEFLAGS

#define MAX_ORDER		NR_PAGE_ORDERS

/* A spare bit of a task's flags. */
#define PF_FOR_OTHERS		PF__HOLE__02000000

#define in_page_pool(page)	page_pool_page_is_pp(page)

static __always_inline bool irqstack_active(void)
{
	return __this_cpu_read(pcpu_hot.hardirq_stack_inuse);
}

/* Interrupts are off, and the stack is not in use. */
static __always_inline void run_on_irqstack(void (*func)(void *), void *regs)
{
	__this_cpu_write(pcpu_hot.hardirq_stack_inuse, true);
	/* The constraints take the argument from the variable of that name. */
	call_on_irqstack(func, ASM_CALL_ARG1, SYSVEC_CONSTRAINTS);
	__this_cpu_write(pcpu_hot.hardirq_stack_inuse, false);
}

/* Last, since Linux's own macros spell these out. */
#define hardirq_stack_inuse	pcpu_hot.hardirq_stack_inuse
#define hardirq_stack_ptr	pcpu_hot.hardirq_stack_ptr

#endif /* _MM_PERSPECTIVE_RELEASE_H */
