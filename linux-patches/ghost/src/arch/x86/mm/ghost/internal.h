/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _X86_MM_GHOST_INTERNAL_H
#define _X86_MM_GHOST_INTERNAL_H

#include <linux/ghost.h>
#include <linux/mm.h>

/* Far from the slot's ends, so that no access that starts or ends outside the slot reaches it. */
#define GHOST_START	(GHOST_SLOT_START + PUD_SIZE)
#define GHOST_SIZE	PUD_SIZE
#define GHOST_END	(GHOST_START + GHOST_SIZE)

/* method.c */
extern const long ghost_bound;
bool ghost_is_protected(void);

/* frames.c */
extern bool ghost_keeps_aliases;
struct page *ghost_take_frame(void);
void ghost_release_frame(struct page *page);

/* region.c */
struct page *ghost_page_at(struct mm_struct *mm, unsigned long address);

/* spaces.c: the pass adds the calls. */
void ghost_vm_store(u64 *entry, u64 value);
u64 ghost_vm_clear(u64 *entry);
void ghost_vm_write_protect(u64 *entry);
void ghost_vm_visit(void);

#endif /* _X86_MM_GHOST_INTERNAL_H */
