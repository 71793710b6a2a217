/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The per-CPU variables that perspective_tune=public puts in every DSV, and why each
 * holds no secret. Every CPU's copy is public. The stack canary and the interrupt
 * stack are hot too, and are secret.
 */
#ifndef _LINUX_PERSPECTIVE_PUBLIC_PERCPU_H
#define _LINUX_PERSPECTIVE_PUBLIC_PERCPU_H

/* Constants of this CPU. */
#define __public_this_cpu_off PERSPECTIVE_LISTED
#define __public_cpu_number PERSPECTIVE_LISTED
#define __public_hardirq_stack_ptr PERSPECTIVE_LISTED
/* The running task's address, and its stack's. Not their contents. */
#define __public_current_task PERSPECTIVE_LISTED
#define __public_cpu_current_top_of_stack PERSPECTIVE_LISTED
#define __public_fpu_fpregs_owner_ctx PERSPECTIVE_LISTED
/* How deep this CPU is in locks and interrupts. */
#define __public___preempt_count PERSPECTIVE_LISTED
#define __public_hardirq_stack_inuse PERSPECTIVE_LISTED
#define __public_irq_stat PERSPECTIVE_LISTED
/* Whose packet it is handling: an address. */
#define __public_perspective_receiver PERSPECTIVE_LISTED
/* Queue heads and counts, as in /proc/net/softnet_stat. No packet. */
#define __public_softnet_data PERSPECTIVE_LISTED
/* Queue heads, clocks and load, as in /proc/stat. No task's state. */
#define __public_runqueues PERSPECTIVE_LISTED
/* Grace-period numbers, and the addresses of callbacks. */
#define __public_rcu_data PERSPECTIVE_LISTED
/* The loaded address space's address and generation. */
#define __public_cpu_tlbstate PERSPECTIVE_LISTED
#define __public_cpu_tlbstate_shared PERSPECTIVE_LISTED
/* Counts that /proc/vmstat shows to everyone. */
#define __public_vm_event_states PERSPECTIVE_LISTED
/* Addresses of struct pages on their way to an LRU list. */
#define __public_cpu_fbatches PERSPECTIVE_LISTED
#define __public_mlock_pvec PERSPECTIVE_LISTED

/* A listed name expands to two more arguments, which push its usual section aside. */
#define PERSPECTIVE_LISTED			~, "..public",
#define __perspective_second(a, b, ...)		b
#define perspective_second(...)			__perspective_second(__VA_ARGS__)
#define PERSPECTIVE_PER_CPU_SECTION(name, sec)	perspective_second(__public_##name, sec)

#endif /* _LINUX_PERSPECTIVE_PUBLIC_PERCPU_H */
