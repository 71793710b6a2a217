/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The ioctls of /proc/perspective_gadgets and _sandbox, with CONFIG_PERSPECTIVE_TEST. */
#ifndef _UAPI_LINUX_PERSPECTIVE_TEST_H
#define _UAPI_LINUX_PERSPECTIVE_TEST_H

/* A gadget touches probe + value * STRIDE. Harmless data has the value 0. */
#define GADGET_VALUES	16
#define GADGET_STRIDE	(4096 + 192)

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
};

struct gadget_request {
	__u32 target;
	__u32 kind;
	__u32 secret;
	__u32 for_real;	/* 0: train, on harmless data. 1: involve the secret */
	__u64 probe;
	__u64 delay;	/* points to a pointer to 0; the wrong path lasts while they load */
};

#define GADGET_LEND	_IOW('P', 0, struct gadget_request)	/* first, by the attacker */
#define GADGET_PLANT	_IOW('P', 1, struct gadget_request)
#define GADGET_WARM	_IOW('P', 2, struct gadget_request)	/* fill the view caches */
#define GADGET_RUN	_IOW('P', 3, struct gadget_request)
#define GADGET_AIM	_IO('P', 4)	/* its argument is an index for each checked gadget */
#define GADGET_FOLLOW_UP _IOW('P', 5, struct gadget_request)	/* by the attacker, after PLANT */

/*
 * Maps 512 GB at this address, which Linux leaves unused, and calls it with interrupts off.
 * The argument is the physical address of their page table.
 */
#define SANDBOX_ADDRESS	0xffffeb0000000000UL
#define SANDBOX_ENTER	_IO('P', 16)

#endif /* __ASSEMBLY__ */
#endif /* _UAPI_LINUX_PERSPECTIVE_TEST_H */
