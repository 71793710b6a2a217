/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_PERSPECTIVE_H
#define _UAPI_LINUX_PERSPECTIVE_H

#include <linux/types.h>

#define PERSPECTIVE_ISV_MAGIC		"PERSPISV"
#define PERSPECTIVE_ISV_VERSION		1
#define PERSPECTIVE_ISV_VERSION_PARTS	2	/* parts follow the ranges, to the blob's end */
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

#define PERSPECTIVE_ISV_MODULE		1	/* the id is its build id */
#define PERSPECTIVE_ISV_BPF		2	/* the id is its tag */

struct perspective_isv_name {
	__le32 kind;
	__u8 id[20];	/* padded with zeros */
};

/*
 * Code that is loaded at run time, now or later. Its ranges count from the start of its
 * text, do not touch, and are cut off at its end. Parts ascend by the bytes of their names.
 */
struct perspective_isv_part {
	struct perspective_isv_name name;
	__le32 nr_ranges;
	struct perspective_isv_range ranges[];
};

#endif /* _UAPI_LINUX_PERSPECTIVE_H */
