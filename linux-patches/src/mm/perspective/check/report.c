// SPDX-License-Identifier: GPL-2.0-only
/* Reading /proc/perspective_check scans once more, and lists what has been found. */
#include <linux/proc_fs.h>

#include "check.h"

static int findings_show(struct seq_file *m, void *v)
{
	if (!perspective_enabled())
		return -EOPNOTSUPP;
	perspective_scan();
	perspective_list_findings(m);
	return 0;
}

static int __init findings_init(void)
{
	return proc_create_single("perspective_check", 0400, NULL, findings_show) ? 0 : -ENOMEM;
}
device_initcall(findings_init);
