// SPDX-License-Identifier: GPL-2.0-only
/* /proc/perspective_sandbox: runs the leak fuzzer's programs in kernel mode. */
#include <linux/capability.h>
#include <linux/mm.h>
#include <linux/proc_fs.h>
#include <asm/tlbflush.h>

#include "test.h"

/* The programs bring their own page tables, from the third level down, and their own views. */
static long sandbox_ioctl(struct file *file, unsigned int command, unsigned long table)
{
	pgd_t *slot = pgd_offset(current->mm, SANDBOX_ADDRESS);
	void (*entry)(void) = (void *)SANDBOX_ADDRESS;

	if (command != SANDBOX_ENTER)
		return -ENOTTY;
	if (!capable(CAP_SYS_RAWIO))
		return -EPERM;
	if (table & ~PTE_PFN_MASK)
		return -EINVAL;
	/* They would overwrite the registers of the kernel's views. */
	if (static_key_enabled(&perspective_key) || pgtable_l5_enabled() || pgd_val(*slot))
		return -EBUSY;

	local_irq_disable();
	WRITE_ONCE(*slot, __pgd(table | _KERNPG_TABLE));
	__flush_tlb_all();
	entry();
	WRITE_ONCE(*slot, __pgd(0));
	__flush_tlb_all();
	local_irq_enable();
	return 0;
}

static const struct proc_ops sandbox_ops = {
	.proc_flags = PROC_ENTRY_PERMANENT,
	.proc_ioctl = sandbox_ioctl,
};

static int __init sandbox_init(void)
{
	return proc_create("perspective_sandbox", 0600, NULL, &sandbox_ops) ? 0 : -ENOMEM;
}
device_initcall(sandbox_init);
