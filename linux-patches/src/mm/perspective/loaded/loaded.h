/* SPDX-License-Identifier: GPL-2.0-only */
/* Text that is loaded at run time: modules and BPF programs. */
#ifndef _MM_PERSPECTIVE_LOADED_H
#define _MM_PERSPECTIVE_LOADED_H

#include <linux/pgtable.h>
#include <linux/sizes.h>
#include <uapi/linux/perspective.h>
#include <asm/sections.h>

#include "../isv_pages.h"

/* ISV pages cover this much of module space, which fills from its start. */
#define LOADED_START	MODULES_VADDR
#define LOADED_SIZE	SZ_128M
#define LOADED_PAGES	(LOADED_SIZE / BITS_PER_ISV_PAGE)

/* The parts of a blob, checked and copied. NULL stands for none. */
struct isv_parts {
	const struct perspective_isv_part *end;
	u8 data[];
};

static inline const struct perspective_isv_part *next_part(const struct perspective_isv_part *part)
{
	return (const void *)&part->ranges[le32_to_cpu(part->nr_ranges)];
}

#define for_each_part(part, parts) \
	for ((part) = (parts) ? (const void *)(parts)->data : NULL; \
	     (part) && (part) < (parts)->end; (part) = next_part(part))

/* Where the hardware looks for a view's bits of module space. */
static inline unsigned long loaded_isv_address(u16 id)
{
	unsigned long skipped = LOADED_START - (unsigned long)_stext;

	return perspective_isv_base() + (id * perspective_text_size() + skipped) / BITS_PER_BYTE;
}

/* parts.c */
struct isv_parts *isv_parts_of(const struct perspective_isv_blob *blob, size_t size);
const struct perspective_isv_part *isv_parts_find(const struct isv_parts *parts,
						  const struct perspective_isv_name *name);
bool isv_parts_subset(const struct isv_parts *parts, const struct isv_parts *of);

/* views.c */
void perspective_text_loaded(const struct perspective_isv_name *name, const void *start,
			     size_t size);

/* views.c, for isv.c. Without the option, every call of these is compiled out. */
int perspective_loaded_create(struct perspective_domain *dom);
void perspective_loaded_destroy(struct perspective_domain *dom);
int perspective_loaded_trust(struct perspective_domain *dom, const void *blob, size_t size,
			     bool may_widen);
int perspective_loaded_deny(const void *blob, size_t size);
void perspective_loaded_deny_show(struct seq_file *m);
unsigned long perspective_loaded_bytes(struct perspective_domain *dom);

#endif /* _MM_PERSPECTIVE_LOADED_H */
