// SPDX-License-Identifier: GPL-2.0-only
/* The boot option perspective_tune=STEP,STEP... */
#include <linux/init.h>
#include <linux/string.h>

#include "../internal.h"

DEFINE_STATIC_KEY_FALSE(perspective_public_key);
DEFINE_STATIC_KEY_FALSE(perspective_pool_key);
DEFINE_STATIC_KEY_FALSE(perspective_sockets_key);

static const char *const names[] __initconst = { "public", "pool", "sockets" };
static struct static_key_false *const keys[] __initconst = {
	&perspective_public_key, &perspective_pool_key, &perspective_sockets_key,
};

static unsigned long requested __initdata;
static bool misspelt __initdata;

static int __init parse_steps(char *value)
{
	const char *name;
	int step;

	while ((name = strsep(&value, ","))) {
		step = match_string(names, ARRAY_SIZE(names), name);
		if (step < 0)
			misspelt = true;
		else
			__set_bit(step, &requested);
	}
	return 0;
}
early_param("perspective_tune", parse_steps);

/* Before any domain exists. */
int __init perspective_tuning_init(void)
{
	unsigned int step;

	if (misspelt) {
		pr_err("perspective: perspective_tune takes public, pool and sockets\n");
		return -EINVAL;
	}
	for_each_set_bit(step, &requested, ARRAY_SIZE(keys))
		static_branch_enable(keys[step]);
	if (perspective_tuned(public))
		perspective_public_init();
	return 0;
}
