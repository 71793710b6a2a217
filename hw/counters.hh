// SPDX-License-Identifier: BSD-3-Clause
// What one core's hardware counts. A policy declares more in its own file.
#pragma once

#include <array>
#include <cstdint>

namespace perspective {

/** Look-ups and holds count at the visibility point, so they leave out the wrong path. */
struct Counters {
    std::uint64_t transmitters = 0;
    std::uint64_t holdsFence = 0;
    std::uint64_t holdsNoView = 0;
    std::uint64_t holdsIsvOutside = 0;
    std::uint64_t holdsIsvMiss = 0;
    std::uint64_t holdsDsvOutside = 0;
    std::uint64_t holdsDsvMiss = 0;
    std::uint64_t holdsL1Miss = 0;
    std::uint64_t holdsTainted = 0;
    std::uint64_t holdsTaintedBranch = 0;
    std::uint64_t holdsOther = 0;
    std::uint64_t cyclesHeld = 0;
    std::uint64_t squashedWhileHeld = 0;
    std::uint64_t isvHits = 0;
    std::uint64_t isvMisses = 0;
    std::uint64_t dsvHits = 0;
    std::uint64_t dsvMisses = 0;
    std::uint64_t isvRefills = 0;
    std::uint64_t dsvmtWalks = 0;
    std::uint64_t refillReads = 0;
    std::uint64_t refillsDropped = 0;
    std::uint64_t refillsCancelled = 0;
    std::uint64_t viewSwitches = 0;
    std::uint64_t invalidations = 0;
    std::uint64_t entriesTested = 0;
    std::uint64_t entriesStale = 0;
};

struct CounterInfo {
    const char *name;
    std::uint64_t Counters::*field;
    const char *description;
};

inline constexpr std::array<CounterInfo, sizeof(Counters) / sizeof(std::uint64_t)> CounterTable{{
    {"transmitters", &Counters::transmitters, "Transmitters that the scheme judged"},
    {"holds_fence", &Counters::holdsFence, "Held because the scheme holds everything"},
    {"holds_no_view", &Counters::holdsNoView, "Held because the task is in no domain"},
    {"holds_isv_outside", &Counters::holdsIsvOutside, "Held for being outside the ISV"},
    {"holds_isv_miss", &Counters::holdsIsvMiss, "Held for a miss in the ISV cache"},
    {"holds_dsv_outside", &Counters::holdsDsvOutside, "Held for a page outside the DSV"},
    {"holds_dsv_miss", &Counters::holdsDsvMiss, "Held for a miss in the DSV cache"},
    {"holds_l1_miss", &Counters::holdsL1Miss, "Held for a miss in the data TLB or the L1D"},
    {"holds_tainted", &Counters::holdsTainted, "Accesses held for a tainted operand"},
    {"holds_tainted_branch", &Counters::holdsTaintedBranch, "Branches held for the same"},
    {"holds_other", &Counters::holdsOther, "Held for a reason of the scheme's own"},
    {"cycles_held", &Counters::cyclesHeld, "Cycles spent held, summed over instructions"},
    {"squashed_while_held", &Counters::squashedWhileHeld, "Held, and squashed before the VP"},
    {"isv_hits", &Counters::isvHits, "ISV cache hits"},
    {"isv_misses", &Counters::isvMisses, "ISV cache misses"},
    {"dsv_hits", &Counters::dsvHits, "DSV cache hits"},
    {"dsv_misses", &Counters::dsvMisses, "DSV cache misses"},
    {"isv_refills", &Counters::isvRefills, "ISV refills started"},
    {"dsvmt_walks", &Counters::dsvmtWalks, "DSVMT walks started"},
    {"refill_reads", &Counters::refillReads, "Memory reads by refills and walks"},
    {"refills_dropped", &Counters::refillsDropped, "Refills with no free slot, or that faulted"},
    {"refills_cancelled", &Counters::refillsCancelled, "Refills cancelled by an invalidation"},
    {"view_switches", &Counters::viewSwitches, "Writes to the view register"},
    {"invalidations", &Counters::invalidations, "Invalidations that this core broadcast"},
    {"entries_tested", &Counters::entriesTested, "Entries that a self-test compared with memory"},
    {"entries_stale", &Counters::entriesStale, "Those of them that disagreed with it"},
}};

} // namespace perspective
