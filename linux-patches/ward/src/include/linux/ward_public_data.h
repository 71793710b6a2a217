/* SPDX-License-Identifier: GPL-2.0-only */
/* What Ward adds to <linux/perspective_public_data.h>, and why each holds no secret. */
#define WARD_PUBLIC_VARIABLES \
	/* The record of the device behind tmpfs: settings, and lists that stay empty. */ \
	PUBLIC(noop_backing_dev_info) \
	/* In a test kernel: where the secret is, the injected faults, and the way in. */ \
	PUBLIC(gadget_secret) \
	PUBLIC(perspective_faults) \
	PUBLIC(ward_gadgets_ioctl)
