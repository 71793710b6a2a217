/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _ASM_X86_JUMPSWITCH_H
#define _ASM_X86_JUMPSWITCH_H

#include <linux/types.h>

struct pt_regs;

#ifdef CONFIG_JUMPSWITCH
bool jumpswitch_int3_handler(struct pt_regs *regs);
#else
static __always_inline bool jumpswitch_int3_handler(struct pt_regs *regs)
{
	return false;
}
#endif

#endif /* _ASM_X86_JUMPSWITCH_H */
