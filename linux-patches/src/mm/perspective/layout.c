// SPDX-License-Identifier: GPL-2.0-only
/* What a profiler needs to find a frame's slab cache. It reads this from vmlinux. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "../slab.h"
#include "internal.h"

const u64 perspective_layout[] __used = {
	sizeof(struct page),
	offsetof(struct page, compound_head),
	PG_slab,
	SLAB_CACHE_OFFSET,
	offsetof(struct kmem_cache, name),
};
