// SPDX-License-Identifier: GPL-2.0-only
/* The parts of a blob, each of which names code that may or may not be loaded. */
#include <linux/err.h>
#include <linux/overflow.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "loaded.h"

static int compare_names(const struct perspective_isv_name *a, const struct perspective_isv_name *b)
{
	return memcmp(a, b, sizeof(*a));
}

static int check_part(const struct perspective_isv_part *part, size_t room)
{
	u32 i, start, end = 0;

	if (room < sizeof(*part) || room < struct_size(part, ranges, le32_to_cpu(part->nr_ranges)))
		return -EINVAL;
	if (part->name.kind != cpu_to_le32(PERSPECTIVE_ISV_MODULE) &&
	    part->name.kind != cpu_to_le32(PERSPECTIVE_ISV_BPF))
		return -EINVAL;

	for (i = 0; i < le32_to_cpu(part->nr_ranges); i++) {
		start = le32_to_cpu(part->ranges[i].start);
		/* Ranges do not touch, so each of a narrower view lies inside one of ours. */
		if (i && start <= end)
			return -ERANGE;
		end = le32_to_cpu(part->ranges[i].end);
		if (end <= start)
			return -ERANGE;
	}
	return 0;
}

/* @blob has been checked as far as its own ranges go. Free the result with kvfree(). */
struct isv_parts *isv_parts_of(const struct perspective_isv_blob *blob, size_t size)
{
	const void *first = &blob->ranges[le32_to_cpu(blob->nr_ranges)];
	const struct perspective_isv_part *part, *previous = NULL;
	const void *end = (const void *)blob + size;
	struct isv_parts *parts;
	int err;

	for (part = first; part != end; previous = part, part = next_part(part)) {
		err = check_part(part, end - (const void *)part);
		if (err)
			return ERR_PTR(err);
		if (previous && compare_names(&previous->name, &part->name) >= 0)
			return ERR_PTR(-ERANGE);
	}
	if (!previous)
		return NULL;

	parts = kvmalloc(struct_size(parts, data, end - first), GFP_PERSPECTIVE);
	if (!parts)
		return ERR_PTR(-ENOMEM);
	memcpy(parts->data, first, end - first);
	parts->end = (const void *)parts->data + (end - first);
	return parts;
}

const struct perspective_isv_part *isv_parts_find(const struct isv_parts *parts,
						  const struct perspective_isv_name *name)
{
	const struct perspective_isv_part *part;

	for_each_part(part, parts) {
		if (!compare_names(&part->name, name))
			return part;
	}
	return NULL;
}

static bool ranges_subset(const struct perspective_isv_part *part,
			  const struct perspective_isv_part *of)
{
	const struct perspective_isv_range *range, *wider = of->ranges;
	const void *end = next_part(of);

	for (range = part->ranges; range != (const void *)next_part(part); range++) {
		while (wider != end && le32_to_cpu(wider->end) < le32_to_cpu(range->end))
			wider++;
		if (wider == end || le32_to_cpu(wider->start) > le32_to_cpu(range->start))
			return false;
	}
	return true;
}

/* By name, so that nobody widens a view with code that is loaded only later. */
bool isv_parts_subset(const struct isv_parts *parts, const struct isv_parts *of)
{
	const struct perspective_isv_part *part, *wider;

	if (!parts || !of)
		return !parts;
	wider = (const void *)of->data;
	for_each_part(part, parts) {
		while (wider < of->end && compare_names(&wider->name, &part->name) < 0)
			wider = next_part(wider);
		if (wider == of->end || compare_names(&wider->name, &part->name) ||
		    !ranges_subset(part, wider))
			return false;
	}
	return true;
}
