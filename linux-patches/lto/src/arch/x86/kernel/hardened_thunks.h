/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _X86_KERNEL_HARDENED_THUNKS_H
#define _X86_KERNEL_HARDENED_THUNKS_H

#include <asm/nospec-branch.h>

/* A thunk for each register. */
extern retpoline_thunk_t retpoline_array[], fenced_retpoline_array[], fenced_jump_array[];

void return_retpoline(void);
void fenced_return_retpoline(void);
void fenced_return(void);

#endif /* _X86_KERNEL_HARDENED_THUNKS_H */
