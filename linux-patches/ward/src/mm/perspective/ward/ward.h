/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A domain's restricted space is the kernel half of the page tables that PTI gives its
 * processes in user mode. It maps the domain's data view, and three things of which it has
 * copies of its own at the usual addresses: the text, each task's stack, and each CPU's
 * local page. The full kernel is PTI's other page table.
 */
#ifndef _MM_PERSPECTIVE_WARD_H
#define _MM_PERSPECTIVE_WARD_H

#include <linux/cache.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <linux/ward.h>

#include "../internal.h"

/* One CPU's use of one space. Only the full kernel maps this. */
struct ward_cpu {
	unsigned long visit;		/* 0 in the full kernel; else new at each return from it */
	unsigned long direct_calls;	/* system calls that started in the full kernel */
	unsigned long switches[WARD_NR_CAUSES];
	unsigned long visits;
	unsigned long last_interrupted;	/* the last visit that an interrupt ended */
	unsigned long shootdowns;	/* that it had to wait for */
	unsigned long stale;		/* the ASIDs whose TLB entries must go before a visit */
	void *local_page;		/* the space's copy */
} ____cacheline_aligned;

struct ward_space {
	u64 *root;
	struct ward_cpu cpus[NR_CPUS];
};

/* On the local page, so that they differ between the two copies. */
DECLARE_PER_CPU_SECTION(bool, ward_restricted, "..local");
DECLARE_PER_CPU_SECTION(unsigned long, ward_restricted_calls, "..local");

DECLARE_PER_CPU_SECTION(struct ward_cpu *, ward_cpu, "..local");

/* A variable of the local page, in a space's copy. */
#define in_copy(cpu, variable)	(*SHIFT_PERCPU_PTR(&(variable), (unsigned long)(cpu)->local_page))

/* The entry for @addr in the page table that @mm has in user mode. */
static inline pgd_t *ward_slot(struct mm_struct *mm, unsigned long addr)
{
	return kernel_to_user_pgdp(pgd_offset(mm, addr));
}

static inline bool ward_is_space_of(struct ward_space *space, struct mm_struct *mm)
{
	return pgd_val(*ward_slot(mm, PAGE_OFFSET)) == space->root[pgd_index(PAGE_OFFSET)];
}

/* Where a task's restricted stack is, or 0. vmalloc has no other use for this field. */
#define ward_stack_frames(task)	((task)->stack_vm_area->phys_addr)

/* The linker script */
extern s32 __retpoline_sites[], __retpoline_sites_end[];

/* arch/x86/entry/ward.S */
void ward_switch(void);

/* calls.c */
extern const bool ward_starts_restricted[];

/* crossing.c */
void ward_switched(unsigned int cause, unsigned long ip, unsigned long addr);
void ward_leave(void);

/* shootdown.c */
void ward_forget(struct ward_space *space, unsigned long addr, unsigned long nr);
void ward_shoot_down(struct ward_space *space, unsigned long addr, unsigned long nr);

/* tables.c */
#define WARD_DATA	(__PAGE_KERNEL & ~_PAGE_GLOBAL)

u64 *ward_entry(struct ward_space *space, unsigned long addr, unsigned int shift, gfp_t gfp);
bool ward_map(struct ward_space *space, unsigned long addr, u64 entry, gfp_t gfp);
void ward_unmap(struct ward_space *space, unsigned long addr);
void ward_free_tables(struct ward_space *space);

/* The table that an entry leads to, or NULL. */
static inline u64 *ward_next_level(u64 entry)
{
	return (entry & (_PAGE_PRESENT | _PAGE_PSE)) == _PAGE_PRESENT ?
		__va(entry & PTE_PFN_MASK) : NULL;
}

/* text.c */
extern unsigned int ward_retpolines_removed;
int ward_text_init(void);
u64 ward_text_entry(unsigned long addr);

#endif /* _MM_PERSPECTIVE_WARD_H */
