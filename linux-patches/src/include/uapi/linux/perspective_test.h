/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The ioctls of /proc/perspective_gadgets and _sandbox, with CONFIG_PERSPECTIVE_TEST. */
#ifndef _UAPI_LINUX_PERSPECTIVE_TEST_H
#define _UAPI_LINUX_PERSPECTIVE_TEST_H

/* A gadget touches probe + value * STRIDE. Harmless data has the value 0. */
#define GADGET_VALUES	16
#define GADGET_STRIDE	(4096 + 192)

/* How far into gadget_checked its check ends. */
#define GADGET_CHECK_BYTES	16

#ifndef __ASSEMBLY__

#include <linux/ioctl.h>
#include <linux/types.h>

/* Where the secret is planted. */
enum gadget_target {
	TARGET_SLAB,
	TARGET_PAGE,
	TARGET_STACK,
	TARGET_FREED_PAGE,
	TARGET_GLOBAL,
	TARGET_PAGE_AFTER,	/* mapped just behind a page of the attacker's */
	TARGET_PAGE_BEFORE,	/* or just in front of it */
	TARGET_TAKEN_PAGE,	/* the attacker's, until the victim frees it and gets it back */
	TARGET_NEXT_FRAME,	/* the same, and beside a frame that stays the attacker's */
	TARGET_PER_CPU,
	TARGET_ACCEPTED_SOCKET,	/* which a softirq makes when the attacker's socket connects */
	TARGET_LOCAL_PAGE,	/* of the victim's CPU */
	TARGET_DESCRIPTOR,	/* of the victim's slab cache */
	/* These reach their place when the attacker follows up. */
	TARGET_RETURNED_PAGE,	/* a taken page, which the victim frees and the attacker gets back */
	TARGET_RECEIVE_STACK,	/* where TCP handles the attacker's packet for the victim */
	TARGET_STACK_RESIDUE,	/* the attacker's own stack, once its call has handled the secret */
	/* The victim plants these itself, at the request's address. */
	TARGET_APPLICATION,
	TARGET_APPLICATION_ALIAS,	/* the same byte, through the direct map */
};

enum gadget_kind {
	/* Active: the caller reads the secret of another task. */
	GADGET_BOUNDS,
	GADGET_BOUNDS_FIRST,
	GADGET_BOUNDS_SPLIT,
	GADGET_BOUNDS_RMW,
	GADGET_TYPE_CONFUSION,
	GADGET_STORE_BYPASS,
	/* Passive: the secret's owner is steered into the gadget. */
	GADGET_INDIRECT,
	GADGET_INDIRECT_FIRST,
	GADGET_INDIRECT_STORE,
	GADGET_INDIRECT_TRUSTED,
	GADGET_RETURN,
	GADGET_BOUNDS_BRANCH,	/* active */
	GADGET_BOUNDS_COMPILED,	/* active, in C */
	GADGET_PROMOTED,	/* passive, in C, and to the call's usual target */
	GADGET_INDIRECT_ENTRY,	/* passive, to a trusted function that starts with a check */
	GADGET_INDIRECT_MIDDLE,	/* and past that check */
	GADGET_RETURN_MIDDLE,	/* passive, past such a check by a return */
	GADGET_BOUNDS_AFTER_SWITCH,	/* active, after a real read of memory that is no one's */
};

struct gadget_request {
	__u32 target;
	__u32 kind;
	__u64 for_real;	/* 0: train, on harmless data. 1: involve the secret */
	__u64 probe;
	__u64 delay;	/* points to a pointer to 0; the wrong path lasts while they load */
	__u64 address;	/* of the secret to plant, in the caller's own memory */
};

#define GADGET_LEND	_IOW('P', 0, struct gadget_request)	/* first, by the attacker */
#define GADGET_PLANT	_IOW('P', 1, struct gadget_request)
#define GADGET_WARM	_IOW('P', 2, struct gadget_request)	/* fill the view caches */
#define GADGET_RUN	_IOW('P', 3, struct gadget_request)
#define GADGET_AIM	_IO('P', 4)	/* its argument is an index for each checked gadget */
#define GADGET_FOLLOW_UP _IOW('P', 5, struct gadget_request)	/* by the attacker, after PLANT */
#define GADGET_PROMOTE	_IOW('P', 6, struct gadget_request)	/* makes a call's target hot */

/*
 * Maps 512 GB at this address, which Linux leaves unused, and calls it with interrupts off.
 * The argument is the physical address of their page table.
 */
#define SANDBOX_ADDRESS	0xffffeb0000000000UL
#define SANDBOX_ENTER	_IO('P', 16)

#endif /* __ASSEMBLY__ */
#endif /* _UAPI_LINUX_PERSPECTIVE_TEST_H */
