/* SPDX-License-Identifier: GPL-2.0-only */
/* Hooks for Perspective's checker and tests. Other builds compile them out. */
#ifndef _LINUX_PERSPECTIVE_DEBUG_H
#define _LINUX_PERSPECTIVE_DEBUG_H

#include <linux/bits.h>
#include <linux/types.h>

/* Each switches one safeguard off, to show that its test notices. */
enum perspective_fault {
	PERSPECTIVE_FAULT_NO_REVOKE,
	PERSPECTIVE_FAULT_NO_PAGE_INVALIDATE,
	PERSPECTIVE_FAULT_NO_ISV_INVALIDATE,
	PERSPECTIVE_FAULT_NO_ZEROING,
	PERSPECTIVE_FAULT_ANY_CONTEXT,
	PERSPECTIVE_FAULT_OWNED_POOLS,
	PERSPECTIVE_FAULT_SKB_CACHE,
	PERSPECTIVE_FAULT_STACK_CACHE,
	PERSPECTIVE_FAULT_SHARED_SLABS,
	PERSPECTIVE_FAULT_MAY_LEAVE,
	PERSPECTIVE_FAULT_NO_CLEANUP,
	PERSPECTIVE_FAULT_KEEP_ALIASES,
	PERSPECTIVE_FAULT_NO_SWITCH,
	PERSPECTIVE_FAULT_UNCHECKED_NODES,
	PERSPECTIVE_FAULT_LAST_RECEIVER,
	PERSPECTIVE_FAULT_OWNED_HUGE_PAGES,
	PERSPECTIVE_FAULT_OWNED_PAGE_POOL,
	PERSPECTIVE_FAULT_OWNED_TABLES,
	PERSPECTIVE_FAULT_OWNED_SWAP,
	PERSPECTIVE_FAULT_ANY_ADDRESS_SPACE,
	PERSPECTIVE_FAULT_BORROWED_TASK,
	PERSPECTIVE_FAULT_TASK_STACK,
	PERSPECTIVE_FAULT_KEEP_REGISTERS,
	PERSPECTIVE_FAULT_KEEP_PIPE_PAGES,
	PERSPECTIVE_FAULT_UNREADABLE_FILES,
	PERSPECTIVE_FAULT_WRONG_LOCAL_PAGE,
	PERSPECTIVE_FAULT_STALE_LAST_OWNER,
	PERSPECTIVE_FAULT_RECEIVE_FOR_CURRENT,
	PERSPECTIVE_FAULT_FAIL_NODES,	/* no safeguard: DSVMT nodes cannot be had */
	PERSPECTIVE_NR_FAULTS,
};

extern unsigned long perspective_faults;

#define perspective_fault(name) \
	(IS_ENABLED(CONFIG_PERSPECTIVE_TEST) && \
	 (perspective_faults & BIT(PERSPECTIVE_FAULT_##name)))

/* __GFP_UNOWNED, at a site that has a fault of its own. */
#define GFP_UNOWNED_UNLESS(fault) (perspective_fault(fault) ? 0 : __GFP_UNOWNED)

#ifdef CONFIG_PERSPECTIVE_CHECK
void perspective_check_new_frames(unsigned long pfn, unsigned int order);
void perspective_check_new_objects(void **objects, size_t nr, gfp_t gfp);
void perspective_check_view_loaded(u16 id);
#else
static inline void perspective_check_new_frames(unsigned long pfn, unsigned int order) { }
static inline void perspective_check_new_objects(void **objects, size_t nr, gfp_t gfp) { }
static inline void perspective_check_view_loaded(u16 id) { }
#endif

#endif /* _LINUX_PERSPECTIVE_DEBUG_H */
