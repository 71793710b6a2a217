// SPDX-License-Identifier: GPL-2.0-only
/* /proc/jumpswitch/: what has been learnt, and how to hurry it. */
#include <linux/capability.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "internal.h"

enum state { LEARNING, INLINE, OUTLINE, SEARCH, FALLBACK, STATES };

static const char *const state_names[] = { "learning", "inline", "outline", "search", "fallback" };

static enum state state_of(const struct site *site)
{
	if (site->block)
		return site->nr_targets > OUTLINE_TARGETS ? SEARCH : OUTLINE;
	if (site->overflowed || site->nr_targets > 1)
		return FALLBACK;
	return site->nr_targets ? INLINE : LEARNING;
}

static int show_stat(struct seq_file *file, void *unused)
{
	unsigned int state, sites[STATES] = {};
	const struct site *site;

	mutex_lock(&jumpswitch_mutex);
	for_each_site(site)
		sites[state_of(site)]++;
	seq_printf(file, "kind %s\n", jumpswitch_kind_names[jumpswitch_kind]);
	seq_printf(file, "sites %u\n", jumpswitch_nr_sites);
	for (state = 0; state < STATES; state++)
		seq_printf(file, "%s %u\n", state_names[state], sites[state]);
	seq_printf(file, "epochs %llu\n", jumpswitch_stats.epochs);
	seq_printf(file, "sampled %llu\n", jumpswitch_stats.sampled);
	seq_printf(file, "patches %llu\n", jumpswitch_stats.patches);
	seq_printf(file, "relearnt %llu\n", jumpswitch_stats.relearnt);
	seq_printf(file, "traps %ld\n", atomic_long_read(&jumpswitch_stats.traps));
	mutex_unlock(&jumpswitch_mutex);
	return 0;
}

/* Each site that has left its first state, with the targets that its code branches to. */
static int show_sites(struct seq_file *file, void *unused)
{
	const struct site *site;
	int i;

	mutex_lock(&jumpswitch_mutex);
	for_each_site(site) {
		if (state_of(site) == LEARNING)
			continue;
		seq_printf(file, "%pS %s", site->code, state_names[state_of(site)]);
		for (i = 0; i < (site->block ? site->nr_targets : 1); i++)
			seq_printf(file, " %pS", target_code(&site->targets[i]));
		seq_putc(file, '\n');
	}
	mutex_unlock(&jumpswitch_mutex);
	return 0;
}

static ssize_t control(struct file *file, const char __user *text, size_t size, loff_t *position)
{
	char word[16] = "";

	if (!file_ns_capable(file, &init_user_ns, CAP_SYS_ADMIN))
		return -EPERM;
	if (jumpswitch_kind == KIND_OFF)
		return -ENODEV;
	if (size >= sizeof(word))
		return -EINVAL;
	if (copy_from_user(word, text, size))
		return -EFAULT;

	if (sysfs_streq(word, "epoch"))
		jumpswitch_end_epoch();
	else if (sysfs_streq(word, "forget"))
		jumpswitch_forget();
	else
		return -EINVAL;
	return size;
}

static int open_sites(struct inode *inode, struct file *file)
{
	/* They show what every container is doing, and what each site can be steered to. */
	return capable(CAP_SYS_ADMIN) ? single_open(file, show_sites, NULL) : -EPERM;
}

static const struct proc_ops sites_ops = {
	.proc_open = open_sites,
	.proc_read = seq_read,
	.proc_lseek = seq_lseek,
	.proc_release = single_release,
};

static const struct proc_ops control_ops = {
	.proc_write = control,
};

static int __init proc_init(void)
{
	struct proc_dir_entry *folder = proc_mkdir("jumpswitch", NULL);

	if (!folder || !proc_create_single("stat", 0400, folder, show_stat) ||
	    !proc_create("sites", 0400, folder, &sites_ops) ||
	    !proc_create("control", 0200, folder, &control_ops))
		return -ENOMEM;
	return 0;
}
late_initcall_sync(proc_init);
