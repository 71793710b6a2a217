/* SPDX-License-Identifier: GPL-2.0-only */
/* What mm/perspective/ uses of later releases, in terms of Linux 5.10. */
#ifndef _MM_PERSPECTIVE_RELEASE_H
#define _MM_PERSPECTIVE_RELEASE_H

#include <linux/bitops.h>
#include <linux/elf.h>
#include <linux/string.h>

struct irq_desc;	/* which the next header assumes */
#include <asm/irq_stack.h>

#define SLAB_CACHE_OFFSET	offsetof(struct page, slab_cache)

#define in_hardirq()		in_irq()

/* A spare bit of a task's flags. */
#define PF_FOR_OTHERS		0x02000000

/* Nothing marks such a page. */
#define in_page_pool(page)	false

static __always_inline void run_on_irqstack(void (*func)(void *), void *arg)
{
	__run_sysvec_on_irqstack((void (*)(struct pt_regs *))func, arg);
}

/* KASAN treats kmalloc's caches like any other. */
#define SLAB_KMALLOC		0
static inline void kasan_cache_create_kmalloc(struct kmem_cache *s) { }

#define for_each_set_bitrange(start, end, bits, size)				\
	for ((end) = 0;								\
	     (start) = find_next_bit((bits), (size), (end)),			\
	     (end) = find_next_zero_bit((bits), (size), (start)), (start) < (size);)

#define BUILD_ID_SIZE_MAX	20
#define NT_GNU_BUILD_ID		3

static inline int build_id_parse_buf(const void *notes, u8 *build_id, u32 size)
{
	const struct elf64_note *note;
	const void *content;

	for (note = notes; (void *)(note + 1) <= notes + size;
	     note = content + ALIGN(note->n_descsz, 4)) {
		content = (void *)(note + 1) + ALIGN(note->n_namesz, 4);
		if (note->n_type == NT_GNU_BUILD_ID && !strcmp((char *)(note + 1), "GNU") &&
		    note->n_descsz <= BUILD_ID_SIZE_MAX) {
			memcpy(build_id, content, note->n_descsz);
			return 0;
		}
	}
	return -EINVAL;
}

#endif /* _MM_PERSPECTIVE_RELEASE_H */
