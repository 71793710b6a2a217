/* SPDX-License-Identifier: GPL-2.0-only */
/* Hooks in the BPF JIT. Modules need none, since they have a notifier. Both may sleep. */
#ifndef _LINUX_PERSPECTIVE_LOADED_H
#define _LINUX_PERSPECTIVE_LOADED_H

#include <linux/types.h>

struct bpf_prog;

#ifdef CONFIG_PERSPECTIVE_LOADED
void perspective_program_loaded(const struct bpf_prog *prog);
void perspective_text_freed(const void *start, size_t size);
#else
static inline void perspective_program_loaded(const struct bpf_prog *prog) { }
static inline void perspective_text_freed(const void *start, size_t size) { }
#endif

#endif /* _LINUX_PERSPECTIVE_LOADED_H */
