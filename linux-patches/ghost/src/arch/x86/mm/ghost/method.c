// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel and the pass tell each other. /proc/ghost shows it. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/string.h>

#include "internal.h"

/*
 * Stands for a bounds register. As signed numbers, the addresses that the kernel may use are
 * those from here up: the rest of the upper half, and then the lower one.
 */
const long ghost_bound __used = GHOST_SLOT_END;

/* The pass writes its method here. */
static char ghost_method[16] __used __ro_after_init;

bool ghost_is_protected(void)
{
	return ghost_method[0];
}

bool ghost_has_spaces(void)
{
	return !strcmp(ghost_method, "spaces");
}

static int ghost_show(struct seq_file *m, void *unused)
{
	seq_printf(m, "method: %s\n", ghost_is_protected() ? ghost_method : "none");
	seq_printf(m, "aliases: %s\n", ghost_keeps_aliases ? "kept" : "removed");
	return 0;
}

static int __init ghost_proc_init(void)
{
	return proc_create_single("ghost", 0444, NULL, ghost_show) ? 0 : -ENOMEM;
}
device_initcall(ghost_proc_init);
