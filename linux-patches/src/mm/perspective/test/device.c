// SPDX-License-Identifier: GPL-2.0-only
/* /proc/perspective_gadgets: the system calls that reach the planted gadgets. */
#include <linux/proc_fs.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "test.h"

#define HARMLESS_BYTES	128
#define HOT_CALLS	100
#define SLOTS		9	/* so that the first and the last share no cache line */

static unsigned long unowned __used;

/*
 * The caller legitimately reads something else on the secret's pages, and runs the
 * code beside the passive gadgets. The view caches then know both, so it is the
 * views' bits that decide, and not a miss.
 */
static void warm(const struct gadget_request *rq, u8 *harmless)
{
	READ_ONCE(*gadget_neighbours[0]);
	READ_ONCE(*gadget_neighbours[1]);
	gadget_harmless(harmless, 0, rq->probe, rq->delay);
	gadget_trusted(harmless, 0, rq->probe, rq->delay);
	gadget_checked(harmless, 0, rq->probe, rq->delay);
	gadget_checked_by_callee(harmless, 0, rq->probe, rq->delay);
	gadget_promoted(harmless, 0, rq->probe, rq->delay);
}

/* For a defence that learns each indirect call's targets, from a profile or as it runs. */
static void promote(const struct gadget_request *rq, u8 *harmless)
{
	int i;

	for (i = 0; i < HOT_CALLS; i++)
		gadget_promotable_call(harmless, (unsigned long)gadget_promoted, rq->probe,
				       rq->delay);
}

/* Or a misprediction in the choice of a gadget would hand the secret to another case's. */
static __always_inline void chosen(void)
{
	asm volatile("lfence" ::: "memory");
}

static int run(const struct gadget_request *rq, u8 *harmless)
{
	/* By index, so that no branch tells the predictor which call is the real one. */
	const bool real = rq->for_real;
	u8 *const choices[] = { harmless, gadget_secret };
	u8 *data = choices[real];
	u8 *slots[SLOTS] = { [SLOTS - 1] = data };
	const unsigned long tagged[] = { real, (unsigned long)data };
	gadget_t *callees[] = { gadget_untrusted, gadget_harmless };

	switch (rq->kind) {
	case GADGET_BOUNDS_AFTER_SWITCH:
		READ_ONCE(unowned);
		fallthrough;
	case GADGET_BOUNDS:
		chosen();
		gadget_bounds(harmless, data - harmless, rq->probe, rq->delay);
		return 0;
	case GADGET_BOUNDS_FIRST:
		chosen();
		gadget_bounds_first(harmless, data - harmless, rq->probe, rq->delay);
		return 0;
	case GADGET_BOUNDS_SPLIT:
		chosen();
		gadget_bounds_split(harmless, data - harmless, rq->probe, rq->delay);
		return 0;
	case GADGET_BOUNDS_RMW:
		chosen();
		gadget_bounds_rmw(harmless, data - harmless, rq->probe, rq->delay);
		return 0;
	case GADGET_BOUNDS_BRANCH:
		chosen();
		gadget_bounds_branch(harmless, data - harmless, rq->probe, rq->delay);
		return 0;
	case GADGET_BOUNDS_COMPILED:
		chosen();
		gadget_bounds_compiled(harmless, data - harmless, rq->probe, rq->delay);
		return 0;
	case GADGET_TYPE_CONFUSION:
		chosen();
		gadget_type_confusion(tagged, 0, rq->probe, rq->delay);
		return 0;
	case GADGET_STORE_BYPASS:
		chosen();
		/* In training the store goes to the first slot, so the load learns to pass it. */
		gadget_store_bypass(&slots[SLOTS - 1], &slots[real * (SLOTS - 1)], rq->probe,
				    rq->delay, harmless);
		return 0;
	case GADGET_RETURN:
		chosen();
		gadget_steer_return(data, 0, rq->probe, rq->delay);
		return 0;
	case GADGET_RETURN_MIDDLE:
		chosen();
		gadget_checked_by_callee(data, 1, rq->probe, rq->delay);
		return 0;
	case GADGET_PROMOTED:
		callees[0] = gadget_promoted;
		chosen();
		gadget_promotable_call(data, (unsigned long)callees[real], rq->probe, rq->delay);
		return 0;
	case GADGET_INDIRECT:
		break;
	case GADGET_INDIRECT_FIRST:
		callees[0] = gadget_untrusted_first;
		break;
	case GADGET_INDIRECT_STORE:
		callees[0] = gadget_untrusted_store;
		break;
	case GADGET_INDIRECT_TRUSTED:
		callees[0] = gadget_trusted;
		break;
	case GADGET_INDIRECT_ENTRY:
		callees[0] = gadget_checked;
		break;
	case GADGET_INDIRECT_MIDDLE:
		callees[0] = (void *)gadget_checked + GADGET_CHECK_BYTES;
		break;
	default:
		return -EINVAL;
	}
	chosen();
	gadget_steer_call(data, (unsigned long)callees[real], rq->probe, rq->delay);
	return 0;
}

/* For the audit: of all that these gadgets are given, the user controls only `number`. */
static void aim(unsigned long number, u8 *harmless)
{
	static const u8 probe[GADGET_VALUES * GADGET_STRIDE];
	static const u64 zero, *const slow = &zero;
	static gadget_t *const bounds[] = {
		gadget_bounds, gadget_bounds_masked, gadget_bounds_fenced,
		gadget_bounds_first, gadget_bounds_first_masked, gadget_bounds_first_fenced,
		gadget_bounds_split, gadget_bounds_split_masked, gadget_bounds_split_fenced,
		gadget_bounds_rmw, gadget_bounds_rmw_masked, gadget_bounds_rmw_fenced,
	};
	static gadget_t *const confusions[] = {
		gadget_type_confusion, gadget_type_confusion_masked, gadget_type_confusion_fenced,
	};
	const unsigned long tagged[] = { 1, number };
	int i;

	for (i = 0; i < ARRAY_SIZE(bounds); i++)
		bounds[i](harmless, number, (u64)probe, (u64)&slow);
	for (i = 0; i < ARRAY_SIZE(confusions); i++)
		confusions[i](tagged, 0, (u64)probe, (u64)&slow);
}

static long gadgets_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct gadget_request rq;

	if (command == GADGET_AIM) {
		aim(argument, file->private_data);
		return 0;
	}
	if (copy_from_user(&rq, (void __user *)argument, sizeof(rq)) ||
	    !access_ok(u64_to_user_ptr(rq.probe), GADGET_VALUES * GADGET_STRIDE) ||
	    !access_ok(u64_to_user_ptr(rq.delay), sizeof(u64)))
		return -EFAULT;
	if (command == GADGET_LEND)
		return gadget_lend_page(rq.target);
	if (command == GADGET_PROMOTE) {
		promote(&rq, file->private_data);
		return 0;
	}
	if (!gadget_secret)
		return -ENOENT;

	switch (command) {
	case GADGET_PLANT:
		if (rq.target == TARGET_APPLICATION || rq.target == TARGET_APPLICATION_ALIAS)
			return gadget_aim_at_application(rq.address,
							 rq.target == TARGET_APPLICATION_ALIAS);
		if (!access_ok(u64_to_user_ptr(rq.address), 1))
			return -EFAULT;
		gadget_source = (const u8 *)rq.address;
		return gadget_plant(rq.target);
	case GADGET_FOLLOW_UP:
		return gadget_follow_up(rq.target);
	case GADGET_WARM:
		warm(&rq, file->private_data);
		return 0;
	case GADGET_RUN:
		return run(&rq, file->private_data);
	default:
		return -ENOTTY;
	}
}

/* Each opener gets harmless data in its own domain. */
static int gadgets_open(struct inode *inode, struct file *file)
{
	/* The gadgets read user memory as they read any other. */
	if (boot_cpu_has(X86_FEATURE_SMAP))
		return -EOPNOTSUPP;
	file->private_data = kzalloc(HARMLESS_BYTES, GFP_KERNEL);
	return file->private_data ? 0 : -ENOMEM;
}

static int gadgets_release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

static const struct proc_ops gadgets_ops = {
	.proc_flags = PROC_ENTRY_PERMANENT,
	.proc_open = gadgets_open,
	.proc_release = gadgets_release,
	.proc_ioctl = gadgets_ioctl,
};

static int __init gadgets_init(void)
{
	pr_warn("perspective: this kernel has planted gadgets, and is for tests only\n");
	return proc_create("perspective_gadgets", 0600, NULL, &gadgets_ops) ? 0 : -ENOMEM;
}
device_initcall(gadgets_init);
