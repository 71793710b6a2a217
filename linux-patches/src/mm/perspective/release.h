/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between releases of Linux. A backport replaces this file. */
#ifndef _MM_PERSPECTIVE_RELEASE_H
#define _MM_PERSPECTIVE_RELEASE_H

#include <linux/buildid.h>
#include <linux/mm_types.h>
#include <linux/poison.h>
#include <asm/irq_stack.h>

/* Where mm/slab.h keeps a slab's cache, in its first struct page. */
#define SLAB_CACHE_OFFSET	offsetof(struct slab, slab_cache)

/* A spare bit of a task's flags. */
#define PF_FOR_OTHERS		PF__HOLE__02000000

static inline bool in_page_pool(struct page *page)
{
	return (page->pp_magic & ~3UL) == PP_SIGNATURE;
}

static __always_inline bool irqstack_active(void)
{
	return __this_cpu_read(hardirq_stack_inuse);
}

/* Interrupts are off, and the stack is not in use. */
static __always_inline void run_on_irqstack(void (*func)(void *), void *regs)
{
	__this_cpu_write(hardirq_stack_inuse, true);
	/* The constraints take the argument from the variable of that name. */
	call_on_irqstack(func, ASM_CALL_ARG1, SYSVEC_CONSTRAINTS);
	__this_cpu_write(hardirq_stack_inuse, false);
}

#endif /* _MM_PERSPECTIVE_RELEASE_H */
