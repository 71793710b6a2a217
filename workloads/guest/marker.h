// SPDX-License-Identifier: BSD-3-Clause
// Markers tell the engine where the guest has got to. A marker is a load from a reserved
// physical address with its id in %rdi: gem5 takes it as a work-item event, and on QEMU it
// reads the BIOS. Times are the engine's, between markers, never the guest's own clock's.
#pragma once

#include <stdint.h>
#include <sys/mman.h>

#include "check.h"

/* Ids below these are the workload's own regions. configs/gem5/markers.py reads this list. */
enum {
    MARKER_BOOTED = 1000001, /* the kernel is up, and the job is not yet read */
    MARKER_READY = 1000002,  /* set-up is over: simulate in detail from here */
    MARKER_DONE = 1000003,   /* the job has ended and the console has all of its output */
};

/* init opens /dev/mem here, and every process inherits it. */
enum { PHYSICAL_MEMORY_FD = 9 };

enum { MARKER_SPAN = 0x10000, MARKER_BEGIN_OFFSET = 0x5a00, MARKER_END_OFFSET = 0x5b00 };

static inline const char *markers_open(void) {
    const off_t base = 0xffff0000;
    return (const char *)TRY(
        mmap(NULL, MARKER_SPAN, PROT_READ, MAP_SHARED, PHYSICAL_MEMORY_FD, base));
}

static inline void marker_at(const char *address, uint64_t id) {
    __asm__ volatile("movq (%0), %%rax" : : "r"(address), "D"(id), "S"(0UL) : "rax", "memory");
}

static inline void mark_begin(const char *markers, uint64_t id) {
    marker_at(markers + MARKER_BEGIN_OFFSET, id);
}

static inline void mark_end(const char *markers, uint64_t id) {
    marker_at(markers + MARKER_END_OFFSET, id);
}
