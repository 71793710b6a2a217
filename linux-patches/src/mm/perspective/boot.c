// SPDX-License-Identifier: GPL-2.0-only
/* Bringing Perspective up, if the boot option asks for it. */
#include <linux/init.h>
#include <linux/kernel.h>

#include "internal.h"

DEFINE_STATIC_KEY_FALSE(perspective_key);

static bool requested __initdata;

static int __init parse_enable(char *value)
{
	return kstrtobool(value, &requested);
}
early_param("perspective", parse_enable);

/* Late, so that all that is allocated by now counts as boot-time memory. */
static int __init perspective_init(void)
{
	int err;

	if (!requested)
		return 0;

	err = perspective_pages_init() ?: perspective_recycle_init() ?:
	      perspective_domains_init() ?: perspective_isv_init() ?:
	      perspective_hardware_init(perspective_isv_base(), perspective_text_size()) ?:
	      perspective_steps_init();
	/* Running on without the defence that was asked for would be worse. */
	if (err)
		panic("perspective: cannot start: error %d\n", err);

	static_branch_enable(&perspective_key);
	perspective_shared_init();
	perspective_copies_init();
	pr_info("perspective: on, unknown memory is %s\n",
		perspective_unknown_is_public ? "public" : "held");
	return 0;
}
late_initcall_sync(perspective_init);
