/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The per-CPU variables that perspective_tune=public puts in every DSV, and why each
 * holds no secret. Every CPU's copy is public. The interrupt stack is hot too, and
 * is secret.
 */
#ifndef _LINUX_PERSPECTIVE_PUBLIC_PERCPU_H
#define _LINUX_PERSPECTIVE_PUBLIC_PERCPU_H

/* The address of the task whose registers the FPU has. Not their contents. */
#define __section_of_fpu_fpregs_owner_ctx PERSPECTIVE_PUBLIC
/* Pending softirqs, and counts as in /proc/interrupts. */
#define __section_of_irq_stat PERSPECTIVE_PUBLIC
/* Whose packet it is handling: an address. */
#define __section_of_perspective_receiver PERSPECTIVE_PUBLIC
/* Queue heads and counts, as in /proc/net/softnet_stat. No packet. */
#define __section_of_softnet_data PERSPECTIVE_PUBLIC
/* Queue heads, clocks and load, as in /proc/stat. No task's state. */
#define __section_of_runqueues PERSPECTIVE_PUBLIC
/* Grace-period numbers, and the addresses of callbacks. */
#define __section_of_rcu_data PERSPECTIVE_PUBLIC
/* The loaded address space's address and generation. */
#define __section_of_cpu_tlbstate PERSPECTIVE_PUBLIC
#define __section_of_cpu_tlbstate_shared PERSPECTIVE_PUBLIC
/* Counts that /proc/vmstat shows to everyone. */
#define __section_of_vm_event_states PERSPECTIVE_PUBLIC
/* Addresses of struct pages on their way to an LRU list. */
#define __section_of_cpu_fbatches PERSPECTIVE_PUBLIC
#define __section_of_mlock_pvec PERSPECTIVE_PUBLIC

#endif /* _LINUX_PERSPECTIVE_PUBLIC_PERCPU_H */
