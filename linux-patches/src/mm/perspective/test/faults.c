// SPDX-License-Identifier: GPL-2.0-only
/* Write a fault's name to /proc/perspective_fault to inject it, until the next boot. */
#include <linux/proc_fs.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "test.h"

unsigned long perspective_faults;

static const char *const names[PERSPECTIVE_NR_FAULTS] = {
	[PERSPECTIVE_FAULT_NO_REVOKE] = "no-revoke",
	[PERSPECTIVE_FAULT_NO_PAGE_INVALIDATE] = "no-page-invalidate",
	[PERSPECTIVE_FAULT_NO_ISV_INVALIDATE] = "no-isv-invalidate",
	[PERSPECTIVE_FAULT_NO_ZEROING] = "no-zeroing",
	[PERSPECTIVE_FAULT_ANY_CONTEXT] = "any-context",
	[PERSPECTIVE_FAULT_OWNED_POOLS] = "owned-pools",
	[PERSPECTIVE_FAULT_SKB_CACHE] = "skb-cache",
	[PERSPECTIVE_FAULT_STACK_CACHE] = "stack-cache",
	[PERSPECTIVE_FAULT_SHARED_SLABS] = "shared-slabs",
	[PERSPECTIVE_FAULT_MAY_LEAVE] = "may-leave",
	[PERSPECTIVE_FAULT_NO_CLEANUP] = "no-cleanup",
	[PERSPECTIVE_FAULT_KEEP_ALIASES] = "keep-aliases",
	[PERSPECTIVE_FAULT_NO_SWITCH] = "no-switch",
	[PERSPECTIVE_FAULT_UNCHECKED_NODES] = "unchecked-nodes",
	[PERSPECTIVE_FAULT_LAST_RECEIVER] = "last-receiver",
	[PERSPECTIVE_FAULT_OWNED_HUGE_PAGES] = "owned-huge-pages",
	[PERSPECTIVE_FAULT_OWNED_PAGE_POOL] = "owned-page-pool",
	[PERSPECTIVE_FAULT_OWNED_TABLES] = "owned-tables",
	[PERSPECTIVE_FAULT_OWNED_SWAP] = "owned-swap",
	[PERSPECTIVE_FAULT_ANY_ADDRESS_SPACE] = "any-address-space",
	[PERSPECTIVE_FAULT_BORROWED_TASK] = "borrowed-task",
	[PERSPECTIVE_FAULT_TASK_STACK] = "task-stack",
	[PERSPECTIVE_FAULT_KEEP_REGISTERS] = "keep-registers",
	[PERSPECTIVE_FAULT_KEEP_PIPE_PAGES] = "keep-pipe-pages",
	[PERSPECTIVE_FAULT_UNREADABLE_FILES] = "unreadable-files",
	[PERSPECTIVE_FAULT_WRONG_LOCAL_PAGE] = "wrong-local-page",
	[PERSPECTIVE_FAULT_STALE_LAST_OWNER] = "stale-last-owner",
	[PERSPECTIVE_FAULT_RECEIVE_FOR_CURRENT] = "receive-for-current",
	[PERSPECTIVE_FAULT_FAIL_NODES] = "fail-nodes",
};

static ssize_t fault_write(struct file *file, const char __user *text, size_t size, loff_t *off)
{
	char name[32] = "";
	int fault;

	if (copy_from_user(name, text, min(size, sizeof(name) - 1)))
		return -EFAULT;
	fault = sysfs_match_string(names, name);
	if (fault < 0)
		return fault;
	set_bit(fault, &perspective_faults);
	return size;
}

static const struct proc_ops fault_ops = {
	.proc_write = fault_write,
};

static int __init faults_init(void)
{
	return proc_create("perspective_fault", 0200, NULL, &fault_ops) ? 0 : -ENOMEM;
}
device_initcall(faults_init);
