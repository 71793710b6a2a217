/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between releases of Linux. A backport replaces this file. */
#ifndef _MM_PERSPECTIVE_RELEASE_H
#define _MM_PERSPECTIVE_RELEASE_H

#include <linux/buildid.h>

/* Where mm/slab.h keeps a slab's cache, in its first struct page. */
#define SLAB_CACHE_OFFSET	offsetof(struct slab, slab_cache)

#endif /* _MM_PERSPECTIVE_RELEASE_H */
