/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Perspective's hooks in the rest of the kernel. Each is a patched-out branch
 * unless the kernel was booted with perspective=on.
 */
#ifndef _LINUX_PERSPECTIVE_H
#define _LINUX_PERSPECTIVE_H

#include <linux/jump_label.h>
#include <linux/perspective_debug.h>
#include <linux/perspective_steps.h>
#include <linux/types.h>

struct kmem_cache;
struct mm_struct;
struct page;
struct path;
struct task_struct;
struct vm_struct;

DECLARE_STATIC_KEY_FALSE(perspective_key);

static __always_inline bool perspective_enabled(void)
{
	return IS_ENABLED(CONFIG_PERSPECTIVE) &&
	       static_branch_unlikely(&perspective_key);
}

/* Whether handlers that interrupt user mode leave the task's stack, as the others do. */
static __always_inline bool perspective_guards_stacks(void)
{
	return perspective_enabled() && !perspective_fault(TASK_STACK);
}

/* After work for others. The next interrupt would push what it left onto the task's stack. */
static __always_inline void perspective_clear_registers(void)
{
#ifdef CONFIG_PERSPECTIVE
	if (perspective_enabled() && !perspective_fault(KEEP_REGISTERS))
		asm volatile("xorl %%eax, %%eax; xorl %%ecx, %%ecx; xorl %%edx, %%edx\n\t"
			     "xorl %%esi, %%esi; xorl %%edi, %%edi; xorl %%r8d, %%r8d\n\t"
			     "xorl %%r9d, %%r9d; xorl %%r10d, %%r10d; xorl %%r11d, %%r11d"
			     : : : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11",
				   "cc", "memory");
#endif
}

/* Call these only if perspective_enabled(). */
void perspective_switch(struct task_struct *prev, struct task_struct *next);

void perspective_alloc_pages(struct page *page, unsigned int order, gfp_t gfp);
void perspective_free_pages(struct page *page, unsigned int order);
void perspective_migrate_pages(struct page *dst, struct page *src,
			       unsigned int order);
void perspective_map_alias(unsigned long addr, unsigned long pfn);
void perspective_unmap_alias(unsigned long addr, unsigned long pfn);
void perspective_reuse_stack(struct vm_struct *stack);
void perspective_adopt_page(struct page *page);

bool perspective_enter_mm(struct mm_struct *mm);
void perspective_leave_mm(void);
bool perspective_task_is_borrowed(void);
int perspective_call_for_others(int (*work)(void *), void *arg);

void perspective_write_to_pipe(struct page *page);
void perspective_use_file(const struct path *path);

struct kmem_cache *perspective_select_cache(struct kmem_cache *s, gfp_t gfp);
void perspective_cache_created(struct kmem_cache *s);
void perspective_cache_destroyed(struct kmem_cache *s);
bool perspective_cache_is_clone(struct kmem_cache *s);
void perspective_slab_allocated(struct kmem_cache *s, struct page *page,
				unsigned int order);
void perspective_slab_freed(struct kmem_cache *s, unsigned int order);

#endif /* _LINUX_PERSPECTIVE_H */
