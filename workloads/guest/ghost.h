// SPDX-License-Identifier: BSD-3-Clause
// Ghost memory: an application's pages that the kernel cannot read (docs/defences/ghost.md).
#pragma once

#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PR_GHOST_MAP = 0x47480001, PR_GHOST_UNMAP = 0x47480002 };

/* Zeroed pages, which threads share and a child does not inherit. NULL, with errno, on failure.
 * EINVAL means that the kernel has no ghost memory. */
static inline void *ghost_map(size_t size) {
    const long address = syscall(SYS_prctl, PR_GHOST_MAP, size, 0, 0, 0);
    return address == -1 ? NULL : (void *)address;
}

/* Erases and frees the pages. -1, with errno, on failure. */
static inline int ghost_unmap(void *address, size_t size) {
    return (int)syscall(SYS_prctl, PR_GHOST_UNMAP, address, size, 0, 0);
}

/* For a program that must also run on the baseline, where its memory has no protection. */
static inline void *ghost_map_or_ordinary(size_t size) {
    void *memory = ghost_map(size);
    if (memory != NULL || errno != EINVAL) {
        return memory;
    }
    memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}
