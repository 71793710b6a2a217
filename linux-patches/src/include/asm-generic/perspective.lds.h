/* SPDX-License-Identifier: GPL-2.0-only */
/* What Perspective adds to the linker script. */
#ifndef __ASM_GENERIC_PERSPECTIVE_LDS_H
#define __ASM_GENERIC_PERSPECTIVE_LDS_H

#ifdef CONFIG_PERSPECTIVE_LAYOUT

#include <linux/perspective_link_order.h>

#define HOT(name)	*(.text.name)

/*
 * A function starts on 128 bytes, so that no coarse bit of the ISV cache covers two.
 * Hot ones are trusted together, and give that up for room in the instruction cache.
 */
#define PERSPECTIVE_PACKED		SUBALIGN(16)
#define PERSPECTIVE_HOT_TEXT		. = ALIGN(128); PERSPECTIVE_LINK_ORDER . = ALIGN(128);
#define PERSPECTIVE_LOCAL_PER_CPU	*(.data..percpu..local)

#else

#define PERSPECTIVE_PACKED
#define PERSPECTIVE_HOT_TEXT
#define PERSPECTIVE_LOCAL_PER_CPU

#endif

#ifdef CONFIG_PERSPECTIVE_TUNING

#include <linux/perspective_public_data.h>

#define PUBLIC(name)	*(.data.name .bss.name)

#define PERSPECTIVE_PUBLIC_DATA				\
	. = ALIGN(PAGE_SIZE);				\
	__perspective_public_start = .;			\
	PERSPECTIVE_PUBLIC_VARIABLES			\
	. = ALIGN(PAGE_SIZE);				\
	__perspective_public_end = .;

#define PERSPECTIVE_PUBLIC_PER_CPU			\
	. = ALIGN(PAGE_SIZE);				\
	__perspective_public_per_cpu_start = .;		\
	*(.data..percpu..public)			\
	. = ALIGN(PAGE_SIZE);				\
	__perspective_public_per_cpu_end = .;

#else

#define PERSPECTIVE_PUBLIC_DATA
#define PERSPECTIVE_PUBLIC_PER_CPU

#endif

#endif /* __ASM_GENERIC_PERSPECTIVE_LDS_H */
