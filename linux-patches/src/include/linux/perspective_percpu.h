/* SPDX-License-Identifier: GPL-2.0-only */
/* Sections for the per-CPU variables that a view may have, which are picked by name. */
#ifndef _LINUX_PERSPECTIVE_PERCPU_H
#define _LINUX_PERSPECTIVE_PERCPU_H

/*
 * These join the stack canary on the first page of a CPU's area, its local page. That is
 * in the DSV of the task that the CPU runs, on that CPU alone. So it may hold only what
 * describes that task or that CPU, and nothing that an earlier task could have left.
 */
#define __section_of_current_task PERSPECTIVE_LOCAL
#define __section_of_cpu_current_top_of_stack PERSPECTIVE_LOCAL
#define __section_of___preempt_count PERSPECTIVE_LOCAL
#define __section_of_hardirq_stack_inuse PERSPECTIVE_LOCAL
#define __section_of_hardirq_stack_ptr PERSPECTIVE_LOCAL
#define __section_of_this_cpu_off PERSPECTIVE_LOCAL
#define __section_of_cpu_number PERSPECTIVE_LOCAL

#ifdef CONFIG_PERSPECTIVE_TUNING
#include <linux/perspective_public_percpu.h>
#endif

/* A listed name expands to two more arguments, which push its usual section aside. */
#define PERSPECTIVE_LOCAL			~, "..local",
#define PERSPECTIVE_PUBLIC			~, "..public",
#define __perspective_second(a, b, ...)		b
#define perspective_second(...)			__perspective_second(__VA_ARGS__)
#define PERSPECTIVE_PER_CPU_SECTION(name, sec)	perspective_second(__section_of_##name, sec)

#endif /* _LINUX_PERSPECTIVE_PERCPU_H */
