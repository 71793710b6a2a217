// SPDX-License-Identifier: GPL-2.0-only
/* /sys/kernel/lto_passes, which says what the scheme's passes did to this kernel. */
#include <linux/init.h>
#include <linux/kobject.h>
#include <linux/string.h>

/* The plugin fills it. Were it static, the optimiser would have taken it for empty. */
__visible char lto_passes[2048];

static ssize_t lto_passes_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return strscpy(buf, lto_passes, PAGE_SIZE);
}

static struct kobj_attribute status = __ATTR_RO(lto_passes);

static int __init lto_passes_init(void)
{
	return sysfs_create_file(kernel_kobj, &status.attr);
}
late_initcall(lto_passes_init);
