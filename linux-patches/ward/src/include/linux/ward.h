/* SPDX-License-Identifier: GPL-2.0-only */
/* Ward's hooks in the rest of the kernel, and what its entry code shares with C. */
#ifndef _LINUX_WARD_H
#define _LINUX_WARD_H

/* Why a system call left the restricted space. */
#define WARD_BY_FAULT		0
#define WARD_ON_PURPOSE		1
#define WARD_BY_INTERRUPT	2
#define WARD_NR_CAUSES		3

/* Offsets in struct ward_cpu. */
#define WARD_CPU_VISIT		0
#define WARD_CPU_DIRECT_CALLS	8

#ifndef __ASSEMBLY__

#include <linux/types.h>

struct file;
struct mm_struct;
struct perspective_domain;
struct seq_file;
struct task_struct;
struct ward_space;

/* space.c. These mirror each change of a domain's data view. */
int ward_space_create(struct perspective_domain *dom);
void ward_space_destroy(struct ward_space *space);
bool ward_grant(struct ward_space *space, unsigned long addr, gfp_t gfp);
void ward_revoke(struct ward_space *space, unsigned long addr);
void ward_grant_frames(struct ward_space *space, unsigned long pfn, unsigned int order);
void ward_revoke_frames(struct ward_space *space, unsigned long pfn, unsigned int order);
void ward_adopt_mm(struct mm_struct *mm);

/* stacks.c */
void ward_stack_create(struct task_struct *task);
void ward_stack_destroy(struct task_struct *task);

/* text.c */
void ward_text_poked(const void *addr, size_t size);

/* counters.c */
int __percpu *ward_counter_alloc(void);
void ward_counter_free(int __percpu *counter);

/* spares.c */
void *ward_borrow(size_t size);
void ward_give_back(void *buffer, size_t size);
void ward_free_spares(struct perspective_domain *dom);

/* calls.c */
void ward_show_calls(struct seq_file *m, struct ward_space *space);

/* check.c */
void ward_check(struct perspective_domain *dom);

/* gadgets.c */
typedef long ward_ioctl_t(struct file *file, unsigned int command, unsigned long argument);
void ward_wrap_gadgets(struct file *file, ward_ioctl_t *ioctl);

#endif /* __ASSEMBLY__ */
#endif /* _LINUX_WARD_H */
