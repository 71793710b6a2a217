// SPDX-License-Identifier: GPL-2.0-only
/*
 * A long copy to or from user memory, behind a fence. The usual routine is a gadget, since
 * the user chooses its offset into a kernel buffer. A view that is pruned of it holds every
 * word. No wrong path reaches this one, so it can stay in the view.
 */
#include <linux/export.h>
#include <linux/init.h>
#include <linux/kernel.h>
#include <linux/perspective_copy.h>
#include <asm/asm.h>
#include <asm/smap.h>

#include "internal.h"

static bool requested __initdata;

DEFINE_STATIC_KEY_FALSE(perspective_copies_key);
EXPORT_SYMBOL(perspective_copies_key);

/* Returns the bytes copied. The caller does the rest, and so meets any fault again. */
unsigned long perspective_copy_words(void *to, const void *from, unsigned long len)
{
	unsigned long words = len / sizeof(long), left = words;

	stac();
	asm volatile("lfence\n"
		     "1:	rep movsq\n"
		     "2:\n"
		     _ASM_EXTABLE_UA(1b, 2b)
		     : "+c" (left), "+D" (to), "+S" (from) : : "memory");
	clac();
	return (words - left) * sizeof(long);
}
EXPORT_SYMBOL(perspective_copy_words);

static int __init parse_fence_copies(char *value)
{
	return kstrtobool(value, &requested);
}
early_param("perspective_fence_copies", parse_fence_copies);

void __init perspective_copies_init(void)
{
	if (requested)
		static_branch_enable(&perspective_copies_key);
}
