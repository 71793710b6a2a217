/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _ASM_X86_BRANCH_HARDENING_H
#define _ASM_X86_BRANCH_HARDENING_H

#include <linux/static_call_types.h>
#include <asm/insn.h>

#ifdef CONFIG_BRANCH_HARDENING
extern struct static_call_site __start_static_call_sites[], __stop_static_call_sites[];
extern u8 __static_call_text_start[], __static_call_text_end[];

void select_branch_hardening(void);
/* If one returns true, @bytes has the insn->length bytes that replace @insn. */
bool harden_indirect_branch(struct insn *insn, int reg, u8 *bytes);
bool harden_return(struct insn *insn, u8 *bytes);
#else
static inline void select_branch_hardening(void) { }
static inline bool harden_indirect_branch(struct insn *insn, int reg, u8 *bytes) { return false; }
static inline bool harden_return(struct insn *insn, u8 *bytes) { return false; }
#endif

#endif /* _ASM_X86_BRANCH_HARDENING_H */
