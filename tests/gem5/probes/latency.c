// SPDX-License-Identifier: BSD-3-Clause
// Chains of dependent loads that end in L1, in L2 and in DRAM: regions 0, 1 and 2.
#include <stddef.h>

#include "marker.h"

enum { LINE = 64, LINES = 2048, LOADS = 2048, L1_LINES = 64 };

struct line {
    _Alignas(LINE) struct line *next;
};

/* Four times the L1, and within the TLB's reach. */
static struct line large[LINES];
static struct line small[L1_LINES];

/* One cycle through all the lines, in an order that no prefetcher follows. */
static void link_up(struct line *lines, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        lines[i].next = &lines[(i * 1237 + 331) % count];
    }
}

static void chase(const char *markers, unsigned region, struct line *line) {
    mark_begin(markers, region);
    for (unsigned i = 0; i < LOADS / 4; ++i) {
        line = line->next->next->next->next;
    }
    __asm__ volatile("" : : "r"(line));
    mark_end(markers, region);
}

int main(void) {
    enum { L1, L2, DRAM, WARM_UP };
    const char *markers = markers_open();
    link_up(large, LINES);
    link_up(small, L1_LINES);
    mark_begin(markers, MARKER_READY); /* the caches are cold after this */
    chase(markers, DRAM, large);
    chase(markers, L2, large);
    chase(markers, WARM_UP, small);
    chase(markers, L1, small);
    return 0;
}
