// SPDX-License-Identifier: BSD-3-Clause
// A boot's seed changes where memory lies.
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

/* The next number below `limit`, from Steele's SplitMix64. */
static inline uint64_t draw(uint64_t *state, uint64_t limit) {
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return (mixed ^ mixed >> 31) % limit;
}

/* Changes which pages and slab objects come next: it fills files, and removes about half. */
static inline void shuffle_memory(uint64_t *state) {
    enum { FILES = 96, MOST_BYTES = 48 << 10 };
    char names[FILES][16];
    for (int i = 0; i < FILES; ++i) {
        snprintf(names[i], sizeof(names[i]), "ballast-%d", i);
        const int fd = TRY(open(names[i], O_WRONLY | O_CREAT, 0600));
        TRY(fallocate(fd, 0, 0, (off_t)(1 + draw(state, MOST_BYTES))));
        close(fd);
    }
    for (int i = 0; i < FILES; ++i) {
        if (draw(state, 2) == 0) {
            TRY(unlink(names[i]));
        }
    }
}
