/* SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause */
/*
 * The contract between the kernel and the hardware: register numbers and table
 * layouts. The kernel build installs this file as <asm/perspective_abi.h>.
 */
#ifndef PERSPECTIVE_ABI_H
#define PERSPECTIVE_ABI_H

/* Model-specific registers: one set for each core, all write-only. */
#define MSR_PERSPECTIVE_VIEW		0x50530000
#define MSR_PERSPECTIVE_INVALIDATE	0x50530001
#define MSR_PERSPECTIVE_TEXT_BASE	0x50530002
#define MSR_PERSPECTIVE_TEXT_SIZE	0x50530003
#define MSR_PERSPECTIVE_ISV_BASE	0x50530004
#define MSR_PERSPECTIVE_SELF_TEST	0x50530005
#define MSR_PERSPECTIVE_WINDOW(n)	(0x50530006 + (n))
#define MSR_PERSPECTIVE_LOCAL		MSR_PERSPECTIVE_WINDOW(PERSPECTIVE_WINDOWS)

/*
 * VIEW holds the physical address of the view's DSVMT roots, with the view's id
 * in the low bits. View 0 contains nothing and has no tables.
 */
#define PERSPECTIVE_VIEW_ID_BITS	12
#define PERSPECTIVE_MAX_VIEWS		(1 << PERSPECTIVE_VIEW_ID_BITS)
#define PERSPECTIVE_VIEW_ID_MASK	(PERSPECTIVE_MAX_VIEWS - 1ULL)
#define PERSPECTIVE_EMPTY_VIEW		0

/*
 * LOCAL holds the address of a page that describes the task that this core runs.
 * With this bit in VIEW, that page is inside the DSV, on this core alone.
 */
#define PERSPECTIVE_VIEW_HAS_LOCAL	(1ULL << 63)

/*
 * INVALIDATE acts on every core and cancels refills in flight. The low bits name
 * the view. With neither ALL bit set, it drops the DSV entries of a run of pages:
 * bits 47:12 of the first one's virtual address, and the run's length less one.
 */
#define PERSPECTIVE_INV_ADDR_MASK	0x0000fffffffff000ULL
#define PERSPECTIVE_INV_COUNT_SHIFT	48
#define PERSPECTIVE_INV_MAX_PAGES	4096ULL
#define PERSPECTIVE_INV_ALL_ISV		(1ULL << 62)
#define PERSPECTIVE_INV_ALL_DSV		(1ULL << 63)

/*
 * SELF_TEST takes a value of VIEW, and compares this core's cached entries of that
 * view with memory. It is for checkers: it changes nothing, and takes no time.
 */

/*
 * ISV pages hold one bit for each byte of kernel text, least significant first.
 * The bit for address A in view V is bit (A - TEXT_BASE) of the bitmap at virtual
 * address ISV_BASE + V * TEXT_SIZE / 8. TEXT_BASE and TEXT_SIZE are multiples of
 * the text that one ISV page covers.
 */
#define PERSPECTIVE_TEXT_PER_ISV_PAGE	(4096ULL * 8)

/*
 * A DSVMT has one tree for each window of 512 GB. WINDOW(n) holds the first
 * address of window n, and its root is the n-th 4 KB page at VIEW's address.
 */
#define PERSPECTIVE_WINDOWS		6
#define PERSPECTIVE_WINDOW_SHIFT	39

/* What Linux puts in each. To the hardware they are all alike. */
enum perspective_window {
	WINDOW_DIRECT,
	WINDOW_VMALLOC,
	WINDOW_VMEMMAP,
	WINDOW_IMAGE,
	WINDOW_PERCPU,
	WINDOW_ENTRY_AREA,
};

/*
 * A root has 512 entries of 1 GB and a middle table 512 entries of 2 MB, 8 bytes
 * each. A leaf is 512 bits, one for each 4 KB page. A zero entry grants nothing.
 */
#define PERSPECTIVE_DSVMT_ROOT_SHIFT	30
#define PERSPECTIVE_DSVMT_MIDDLE_SHIFT	21
#define PERSPECTIVE_DSVMT_PAGE_SHIFT	12
#define PERSPECTIVE_DSVMT_FANOUT	512ULL
#define PERSPECTIVE_DSVMT_TABLE_BYTES	(PERSPECTIVE_DSVMT_FANOUT * 8)
#define PERSPECTIVE_DSVMT_LEAF_BYTES	(PERSPECTIVE_DSVMT_FANOUT / 8)

#define PERSPECTIVE_DSVMT_NEXT		0x1ULL	/* ADDR_MASK locates the next level */
#define PERSPECTIVE_DSVMT_ALL		0x2ULL	/* the whole range is in the view */
#define PERSPECTIVE_DSVMT_ADDR_MASK	0x000fffffffffffc0ULL

/*
 * CR4.PCIDE is clear, so a processor ignores these bits of CR3. With tagged TLBs, a
 * write selects the entries of its TAG, and first drops them unless KEEP is set.
 * INVLPG acts under every tag.
 */
#define PERSPECTIVE_CR3_TAG_MASK	0x807ULL
#define PERSPECTIVE_CR3_KEEP		0x400ULL

#endif /* PERSPECTIVE_ABI_H */
