// SPDX-License-Identifier: GPL-2.0-only
/* Boot options that describe the simulated machine. */
#include <linux/init.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <asm/apic.h>
#include <asm/cpufeature.h>
#include <asm/perspective_abi.h>
#include <asm/tlbflush.h>

#ifdef CONFIG_PERSPECTIVE_TLB_TAGS
static_assert(CR3_NOFLUSH == PERSPECTIVE_CR3_KEEP);
static_assert((PERSPECTIVE_CR3_TAG_MASK & TLB_NR_DYN_ASIDS) == TLB_NR_DYN_ASIDS);
#endif

/* Measuring the local APIC's clock spins for a quarter of a second, which is most of a boot. */
static int __init parse_lapic_timer_khz(char *value)
{
	unsigned int khz;

	if (!value || kstrtouint(value, 0, &khz))
		return -EINVAL;
	lapic_timer_period = mult_frac(khz, 1000, HZ);
	return 0;
}
early_param("lapic_timer_khz", parse_lapic_timer_khz);

struct trait {
	char name[12];
	unsigned int bit;
};

static const struct trait traits[] __initconst = {
	{ "meltdown", X86_BUG_CPU_MELTDOWN },
	{ "mds", X86_BUG_MDS },
	{ "mds", X86_FEATURE_MD_CLEAR },
	{ "swapgs", X86_BUG_SWAPGS },
	{ "spec_ctrl", X86_FEATURE_SPEC_CTRL },
	{ "spec_ctrl", X86_FEATURE_MSR_SPEC_CTRL },
	{ "spec_ctrl", X86_FEATURE_IBPB },
	{ "spec_ctrl", X86_FEATURE_IBRS },
	{ "spec_ctrl", X86_FEATURE_SPEC_CTRL_SSBD },
	{ "spec_ctrl", X86_FEATURE_SSBD },
	{ "eibrs", X86_FEATURE_IBRS_ENHANCED },
};

static char unknown_trait[32] __initdata;

/*
 * Both simulators report a CPU that needs few mitigations and has no MSR for the others.
 * simulated_cpu= lists the flaws and features that Linux is to assume besides.
 */
static int __init parse_simulated_cpu(char *list)
{
	const char *name;
	unsigned int i;
	bool known;

	while ((name = strsep(&list, ","))) {
		known = false;
		for (i = 0; i < ARRAY_SIZE(traits); i++) {
			if (strcmp(name, traits[i].name))
				continue;
			setup_force_cpu_cap(traits[i].bit);
			known = true;
		}
		if (!known)
			strscpy(unknown_trait, name, sizeof(unknown_trait));
	}
	return 0;
}
early_param("simulated_cpu", parse_simulated_cpu);

/* Only now is there a console to say so. */
static int __init refuse_unknown_trait(void)
{
	if (*unknown_trait)
		panic("simulated_cpu= has no '%s'", unknown_trait);
	return 0;
}
early_initcall(refuse_unknown_trait);
