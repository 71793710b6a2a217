/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_PERSPECTIVE_H
#define _UAPI_LINUX_PERSPECTIVE_H

#include <linux/types.h>

#define PERSPECTIVE_ISV_MAGIC		"PERSPISV"
#define PERSPECTIVE_ISV_VERSION		1
#define PERSPECTIVE_ISV_MAX_BYTES	(1 << 20)

/* Bytes [start, end) of kernel text, counted from _stext. */
struct perspective_isv_range {
	__le32 start;
	__le32 end;
};

/* What a single write() to perspective.isv or perspective.deny carries. */
struct perspective_isv_blob {
	char magic[8];
	__le32 version;
	__u8 build_id[20];
	__le32 nr_ranges;
	struct perspective_isv_range ranges[];	/* ascending and disjoint */
};

#endif /* _UAPI_LINUX_PERSPECTIVE_H */
