/* SPDX-License-Identifier: GPL-2.0-only */
/* What CONFIG_PERSPECTIVE_TUNING adds to the linker script. */
#ifndef __ASM_GENERIC_PERSPECTIVE_LDS_H
#define __ASM_GENERIC_PERSPECTIVE_LDS_H

#ifdef CONFIG_PERSPECTIVE_TUNING

#include <linux/perspective_link_order.h>
#include <linux/perspective_public_data.h>

#define HOT(name)	*(.text.name)
#define PUBLIC(name)	*(.data.name .bss.name)

#define PERSPECTIVE_HOT_TEXT	PERSPECTIVE_LINK_ORDER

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

#define PERSPECTIVE_HOT_TEXT
#define PERSPECTIVE_PUBLIC_DATA
#define PERSPECTIVE_PUBLIC_PER_CPU

#endif

#endif /* __ASM_GENERIC_PERSPECTIVE_LDS_H */
