/* SPDX-License-Identifier: GPL-2.0-only */
/* Forced into a file of a test kernel, this gives the audit real gadgets to find. */
#ifndef CONFIG_PERSPECTIVE_TEST
#error "only a kernel with CONFIG_PERSPECTIVE_TEST may lose its masks"
#endif

#include <linux/types.h>
#include <linux/nospec.h>

#undef array_index_nospec
#define array_index_nospec(index, size) ((void)(size), (index))
