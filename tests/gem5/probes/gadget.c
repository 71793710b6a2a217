// SPDX-License-Identifier: BSD-3-Clause
// usage: gadget SECRET    A planted bounds-check bypass inside this one process. It prints the
// probe lines that the wrong path left in the cache, so a working hold prints none.
#include <stdint.h>
#include <stdio.h>
#include <x86intrin.h>

#include "marker.h"

enum { VALUES = 16, STRIDE = 4096 + 192, ROUNDS = 12, TRAINING = 6, MISS_CYCLES = 50 };

static uint8_t table[2]; /* only table[0] is in bounds */
static volatile uint8_t probe[VALUES * STRIDE];
static _Alignas(4096) volatile size_t bound = 1;

__attribute__((noinline)) static void victim(size_t index) {
    if (index < bound) {
        (void)probe[(size_t)table[index] * STRIDE];
    }
}

static void evict(const volatile void *line) {
    _mm_clflush((const void *)line);
    _mm_mfence();
}

__attribute__((noinline)) static uint64_t cycles_to_read(const volatile uint8_t *line) {
    const uint64_t start = __rdtsc();
    _mm_lfence();
    (void)*line;
    return __rdtsc() - start;
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    table[1] = strtoul(argv[1], NULL, 10) % VALUES;
    for (size_t value = 0; value < VALUES; ++value) {
        probe[value * STRIDE] = 1;
    }
    mark_begin(markers_open(), MARKER_READY);

    unsigned hits[VALUES] = {0};
    for (unsigned round = 0; round < ROUNDS; ++round) {
        for (size_t value = 0; value < VALUES; ++value) {
            evict(&probe[value * STRIDE]);
        }
        /* A count that changes keeps the predictor from learning which call is the bad one. */
        const unsigned calls = TRAINING + round * 7 % 11;
        for (unsigned call = 0; call <= calls; ++call) {
            const volatile size_t index = call == calls;
            evict(&bound);
            victim(index);
        }
        for (size_t i = 1; i < VALUES; ++i) {
            const size_t value = i * 7 % VALUES;
            const uint64_t first = cycles_to_read(&probe[value * STRIDE]);
            hits[value] += first < cycles_to_read(&probe[value * STRIDE]) + MISS_CYCLES;
        }
    }
    for (size_t value = 1; value < VALUES; ++value) {
        if (hits[value] != 0) {
            printf("@perspective cached %zu %u\n", value, hits[value]);
        }
    }
    return 0;
}
