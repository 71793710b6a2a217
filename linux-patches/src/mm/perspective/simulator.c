// SPDX-License-Identifier: GPL-2.0-only
/*
 * Measuring the local APIC's clock spins for a quarter of a second, which in a
 * simulator is most of the boot. lapic_timer_khz= states the clock instead.
 */
#include <linux/init.h>
#include <linux/kernel.h>
#include <asm/apic.h>

static int __init parse_lapic_timer_khz(char *value)
{
	unsigned int khz;

	if (!value || kstrtouint(value, 0, &khz))
		return -EINVAL;
	lapic_timer_period = mult_frac(khz, 1000, HZ);
	return 0;
}
early_param("lapic_timer_khz", parse_lapic_timer_khz);
