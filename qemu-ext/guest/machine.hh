// SPDX-License-Identifier: BSD-3-Clause
// The machine file's settings, as the timing model needs them.
#pragma once

#include "hw/mitigations.hh"
#include "hw/settings.hh"

namespace perspective::model {

constexpr unsigned LineShift = 6;
constexpr unsigned MostQueueEntries = 1024; // of the ROB, the load queue and the store queue

struct CacheShape {
    unsigned sizeKb;
    unsigned ways;
    unsigned latency;
};

struct Machine {
    unsigned cores = 2;
    unsigned width = 8;
    unsigned robEntries = 192;
    unsigned iqEntries = 64;
    unsigned lqEntries = 62;
    unsigned sqEntries = 32;
    unsigned btbEntries = 4096;
    unsigned rasEntries = 16;
    unsigned tlbEntries = 64;
    unsigned storeSetEntries = 1 << 20;
    CacheShape l1i{32, 4, 2};
    CacheShape l1d{32, 8, 2};
    CacheShape l2{2048, 16, 8}; // one core's slice
    unsigned dramCycles = 100;
    bool prefetch = true;
    Mitigations mitigations;
};

/** One scheme's hardware. */
struct Defence {
    Settings settings;
    unsigned invalidateCycles = 20;
};

} // namespace perspective::model
