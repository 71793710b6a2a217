// SPDX-License-Identifier: GPL-2.0-only
/* Ward starts with Perspective's domains. /proc/ward then says so. */
#include <linux/memory.h>
#include <linux/proc_fs.h>

#include "ward.h"

/* What this boot has that Ward cannot work with, or NULL. */
static const char *__init obstacle(void)
{
	if (!cpu_feature_enabled(X86_FEATURE_PTI))
		return "needs pti=on";
	/* Without tags, PTI may make the full kernel's text global, and so hide the copy. */
	if (!cpu_feature_enabled(X86_FEATURE_PCID))
		return "cannot have nopcid";
	if (!perspective_tuned(public))
		return "needs perspective_tune=public";
	if (perspective_receives())
		return "needs perspective_without=receive, since a domain maps its receive stacks";
	if (perspective_unknown_is_public)
		return "cannot have perspective_unknown=public";
	if (cpu_feature_enabled(X86_FEATURE_KERNEL_IBRS) ||
	    cpu_feature_enabled(X86_FEATURE_ENTRY_IBPB) || cpu_feature_enabled(X86_FEATURE_UNRET) ||
	    cpu_feature_enabled(X86_FEATURE_CLEAR_BHB_LOOP))
		return "cannot have a mitigation that acts on each entry, such as spectre_v2=ibrs";
	return NULL;
}

static int ward_show(struct seq_file *m, void *v)
{
	seq_puts(m, "restricted_spaces on\n");
	seq_printf(m, "retpolines_removed %u\n", ward_retpolines_removed);
	return 0;
}

/* The linker puts this after perspective_init(). */
static int __init ward_init(void)
{
	int err;

	if (!perspective_enabled())
		return 0;
	if (obstacle())
		panic("ward: %s\n", obstacle());

	mutex_lock(&text_mutex);
	err = ward_text_init();
	mutex_unlock(&text_mutex);
	if (err || !proc_create_single("ward", 0444, NULL, ward_show))
		panic("ward: cannot start: error %d\n", err ?: -ENOMEM);
	return 0;
}
late_initcall_sync(ward_init);
