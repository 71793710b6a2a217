/* SPDX-License-Identifier: GPL-2.0-only */
/* The boot option perspective_fence_copies. Nearly every file includes this one. */
#ifndef _LINUX_PERSPECTIVE_COPY_H
#define _LINUX_PERSPECTIVE_COPY_H

#include <linux/jump_label.h>

/* From here on, one fence costs less than holding each word. */
#define PERSPECTIVE_LONG_COPY	128

DECLARE_STATIC_KEY_FALSE(perspective_copies_key);

#define perspective_fences_copy(len) \
	(IS_ENABLED(CONFIG_PERSPECTIVE) && static_branch_unlikely(&perspective_copies_key) && \
	 (len) >= PERSPECTIVE_LONG_COPY)

unsigned long perspective_copy_words(void *to, const void *from, unsigned long len);

#endif /* _LINUX_PERSPECTIVE_COPY_H */
