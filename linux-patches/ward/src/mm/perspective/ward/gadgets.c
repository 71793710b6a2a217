// SPDX-License-Identifier: GPL-2.0-only
/*
 * The leak test's gadgets run in the restricted space, or the test fails. A gadget that ran in
 * the full kernel by accident would leak, or be stopped by a retpoline, and prove nothing.
 */
#include <linux/fs.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <uapi/linux/perspective_test.h>

#include "ward.h"

static ward_ioctl_t *ward_gadgets_ioctl;	/* public */

static bool was_interrupted(void)
{
	struct ward_cpu *cpu = this_cpu_read(ward_cpu);

	return cpu->last_interrupted == cpu->visits && cpu->switches[WARD_BY_INTERRUPT];
}

/* Has the same system call made again. Its number goes back where the user put it. */
static long start_again(void)
{
	struct pt_regs *regs = current_pt_regs();

	regs->ip -= 2;
	return regs->orig_ax;
}

/* A call never returns to the restricted space, so where it ends is where its gadget ran. */
static long run_gadget(struct file *file, unsigned long argument, bool should_switch)
{
	long result = ward_gadgets_ioctl(file, GADGET_RUN, argument);

	return this_cpu_read(ward_restricted) == should_switch ? -EXDEV : result;
}

static long wrapped_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct gadget_request __user *request = (void __user *)argument;
	unsigned long interrupts;
	long result;
	u32 kind;

	/* A secret that was planted in a copy would be out of reach for the wrong reason. */
	if (command != GADGET_RUN || !current->perspective_domain) {
		ward_switch();
		return ward_gadgets_ioctl(file, command, argument);
	}
	if (get_user(kind, &request->kind))
		return -EFAULT;

	local_irq_save(interrupts);
	if (this_cpu_read(ward_restricted))
		result = run_gadget(file, argument, kind == GADGET_BOUNDS_AFTER_SWITCH);
	else
		result = was_interrupted() ? start_again() : -EXDEV;
	local_irq_restore(interrupts);
	return result;
}

static int wrapped_release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

static const struct file_operations wrapped_ops = {
	.unlocked_ioctl = wrapped_ioctl,
	.release = wrapped_release,
};

/* /proc's own way to the device leads through memory that is no one's. */
void ward_wrap_gadgets(struct file *file, ward_ioctl_t *ioctl)
{
	ward_gadgets_ioctl = ioctl;
	file->f_op = &wrapped_ops;
}
