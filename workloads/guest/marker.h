// SPDX-License-Identifier: BSD-3-Clause
// Markers tell the engine where the guest has got to. A marker is a load from a reserved
// physical address with its id in %rdi: gem5 takes it as a work-item event, and on QEMU it
// reads the BIOS and the plugin sees it. Times are the engine's, between markers, never the guest's
// own clock's.
#pragma once

#include <stdint.h>
#include <sys/mman.h>

#include "check.h"
#include "marker_ids.h"

/* init opens /dev/mem here, and every process inherits it. */
enum { PHYSICAL_MEMORY_FD = 9 };

static inline const char *markers_open(void) {
    const off_t base = MARKER_BASE;
    return (const char *)TRY(
        mmap(NULL, MARKER_SPAN, PROT_READ, MAP_SHARED, PHYSICAL_MEMORY_FD, base));
}

static inline void marker_at(const char *address, uint64_t id) {
    __asm__ volatile("movq (%0), %%rax" : : "r"(address), "D"(id), "S"(0UL) : "rax", "memory");
}

static inline void mark_begin(const char *markers, uint64_t id) {
    if (id < MARKER_BOOTED) {
        marker_at(markers + MARKER_BEGIN_OFFSET, id);
        return;
    }
    marker_at(markers + MARKER_BEGIN_OFFSET, id);
    /* QEMU can stop for a snapshot only where a block of code ends. */
    __asm__ volatile("jmp 1f\n1:" : : : "memory");
}

static inline void mark_end(const char *markers, uint64_t id) {
    marker_at(markers + MARKER_END_OFFSET, id);
}
