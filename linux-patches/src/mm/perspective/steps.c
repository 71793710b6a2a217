// SPDX-License-Identifier: GPL-2.0-only
/* The boot options perspective_without=STEP,STEP... and perspective_tune=STEP,STEP... */
#include <linux/init.h>
#include <linux/string.h>

#include "internal.h"

DEFINE_STATIC_KEY_FALSE(perspective_local_key);
DEFINE_STATIC_KEY_FALSE(perspective_recycle_key);
DEFINE_STATIC_KEY_FALSE(perspective_descriptors_key);
DEFINE_STATIC_KEY_FALSE(perspective_receive_key);
DEFINE_STATIC_KEY_FALSE(perspective_public_key);
DEFINE_STATIC_KEY_FALSE(perspective_pool_key);
DEFINE_STATIC_KEY_FALSE(perspective_sockets_key);

struct step {
	const char *name;
	struct static_key_false *key;
	bool relaxes;
	bool on;
};

#define SAFE(step, built)	{ #step, &perspective_##step##_key, false, built }
#define RELAXING(step)		{ #step, &perspective_##step##_key, true, false }

static struct step steps[] __initdata = {
	SAFE(local, true),
	SAFE(recycle, true),
	SAFE(descriptors, true),
	SAFE(receive, IS_ENABLED(CONFIG_PERSPECTIVE_RECEIVE)),
#ifdef CONFIG_PERSPECTIVE_TUNING
	RELAXING(public),
	RELAXING(pool),
	RELAXING(sockets),
#endif
};

static bool refused __initdata;

/* Naming a step switches it away from its default. */
static int __init parse_steps(char *value, bool relaxes)
{
	const char *name;
	unsigned int i;

	while ((name = strsep(&value, ","))) {
		for (i = 0; i < ARRAY_SIZE(steps); i++) {
			if (steps[i].relaxes == relaxes && !strcmp(steps[i].name, name))
				break;
		}
		if (i < ARRAY_SIZE(steps)) {
			steps[i].on = relaxes;
		} else {
			pr_err("perspective: perspective_%s has no step \"%s\" in this kernel\n",
			       relaxes ? "tune" : "without", name);
			refused = true;
		}
	}
	return 0;
}

static int __init parse_without(char *value)
{
	return parse_steps(value, false);
}
early_param("perspective_without", parse_without);

static int __init parse_tune(char *value)
{
	return parse_steps(value, true);
}
early_param("perspective_tune", parse_tune);

/* Before any domain exists. */
int __init perspective_steps_init(void)
{
	unsigned int i;

	if (refused)
		return -EINVAL;
	for (i = 0; i < ARRAY_SIZE(steps); i++) {
		if (steps[i].on)
			static_branch_enable(steps[i].key);
	}
	/* Without it, a passed socket would go unmarked. */
	if (perspective_tuned(sockets))
		static_branch_enable(&perspective_receive_key);
	if (perspective_tuned(public))
		perspective_public_init();
	return 0;
}
