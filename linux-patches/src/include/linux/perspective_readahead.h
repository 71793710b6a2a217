/* SPDX-License-Identifier: GPL-2.0-only */
/* The page cache that is read from a disk belongs to its reader, like any other. */
#ifndef _LINUX_PERSPECTIVE_READAHEAD_H
#define _LINUX_PERSPECTIVE_READAHEAD_H

#include <linux/pagemap.h>
#include <linux/perspective.h>
#include <linux/sched/mm.h>

/*
 * Read-ahead counts as a file system's own work, so its new @page is no one's yet. Judge it
 * again in the scope of the caller, which memalloc_nofs_save() returned as @outer.
 * A block device's pages hold everyone's metadata, and stay as they are.
 */
static inline void perspective_read_ahead(struct address_space *mapping, struct page *page,
					  gfp_t gfp, unsigned int outer)
{
	if (!IS_ENABLED(CONFIG_BLOCK) || !perspective_enabled() || !S_ISREG(mapping->host->i_mode))
		return;
	memalloc_nofs_restore(outer);
	perspective_alloc_pages(page, 0, gfp);
	memalloc_nofs_save();
}

#endif /* _LINUX_PERSPECTIVE_READAHEAD_H */
