/* SPDX-License-Identifier: GPL-2.0-only */
/* What the rest of the kernel needs to know of ghost memory. */
#ifndef _LINUX_GHOST_H
#define _LINUX_GHOST_H

#include <linux/errno.h>
#include <linux/types.h>

#define PR_GHOST_MAP	0x47480001	/* (size), and returns the address */
#define PR_GHOST_UNMAP	0x47480002	/* (address, size) */

struct mm_struct;

#ifdef CONFIG_GHOST
/*
 * The first top-level slot of the upper half, which Linux leaves to hypervisors. It is no user
 * address to access_ok(), so no system call copies from it or maps over it.
 */
#define GHOST_SLOT_START	0xffff800000000000UL
#define GHOST_SLOT_END		0xffff808000000000UL

static inline bool in_ghost_slot(unsigned long address)
{
	return address >= GHOST_SLOT_START && address < GHOST_SLOT_END;
}

long ghost_map(unsigned long size);
long ghost_unmap(unsigned long address, unsigned long size);
void ghost_exit(struct mm_struct *mm);
bool ghost_has_spaces(void);
void ghost_spaces_init(void);
#else
static inline bool in_ghost_slot(unsigned long address) { return false; }
static inline long ghost_map(unsigned long size) { return -EINVAL; }
static inline long ghost_unmap(unsigned long address, unsigned long size) { return -EINVAL; }
static inline void ghost_exit(struct mm_struct *mm) { }
static inline bool ghost_has_spaces(void) { return false; }
static inline void ghost_spaces_init(void) { }
#endif

#endif /* _LINUX_GHOST_H */
