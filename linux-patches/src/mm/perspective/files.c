// SPDX-License-Identifier: GPL-2.0-only
/* A domain may write to a pipe or a file without the right to read what others write there. */
#include <linux/fs.h>
#include <linux/pagemap.h>
#include <linux/path.h>

#include "internal.h"

/* A pipe's writers fill up and reuse each other's pages. Such a page becomes no one's. */
void perspective_write_to_pipe(struct page *page)
{
	struct perspective_domain *dom = current->perspective_domain;
	u16 owner = READ_ONCE(perspective_owners[page_to_pfn(page)]);

	if (owner != (dom ? dom->id : OWNER_NONE) && !perspective_fault(KEEP_PIPE_PAGES))
		perspective_take_pages(page, 0);
}

/*
 * The task is about to write, truncate or execute the file, which brings its pages in.
 * If it may not read them, they are no one's for as long as the inode is in memory.
 */
void perspective_use_file(const struct path *path)
{
	struct address_space *mapping;

	if (!current->perspective_domain || !d_is_reg(path->dentry) ||
	    perspective_fault(UNREADABLE_FILES) || !path_permission(path, MAY_READ))
		return;
	mapping = d_real_inode(path->dentry)->i_mapping;
	mapping_set_gfp_mask(mapping, mapping_gfp_mask(mapping) | __GFP_UNOWNED);
}
