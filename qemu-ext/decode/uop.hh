// SPDX-License-Identifier: BSD-3-Clause
// Micro-ops: what an instruction is once it is decoded, and what one execution adds to that.
#pragma once

#include <array>
#include <cstdint>

namespace perspective::model {

using Cycle = std::uint64_t;

/** Renamed registers: the general ones, the vector ones, and then these. */
enum Register : std::uint8_t {
    NoSource = 0, // always ready
    FirstGeneral = 1,
    FirstVector = FirstGeneral + 16,
    Flags = FirstVector + 16,
    Loaded,
    Immediate,
    Scratch,
    Product,
    NoResult, // written, never read
    RegisterCount,
};

struct Uop {
    enum class Kind : std::uint8_t { Compute, Branch, Load, Store };
    enum Order : std::uint8_t {
        AtHead = 1,       // issues once all older ones have committed and their stores are written
        BlocksLater = 2,  // nothing younger is dispatched until then is true of this one too
        BlocksMemory = 4, // no younger access issues before it
        WaitsToEnter = 8, // is dispatched into an empty pipeline
    };

    std::uint64_t pc = 0;
    Kind kind = Kind::Compute;
    std::uint8_t order = 0;
    std::uint8_t latency = 1; // of a Compute
    std::uint8_t size = 8;    // of a Load or Store
    std::array<std::uint8_t, 3> sources{};
    std::array<std::uint8_t, 2> results{NoResult, NoResult};
};

/** One execution of a micro-op, with all that is the same under every scheme already worked out. */
struct Step {
    enum Event : std::uint8_t {
        Mispredicted = 1,
        Missed = 2,      // the access brings its line into L1
        Invalidates = 4, // a write to MSR_PERSPECTIVE_INVALIDATE
        IntoBarrier = 8, // the wrong path stops at once, as in a retpoline
        LargePage = 16,  // the access is to one
        Stalls = 32,     // no access, but it waits for accessCycles once it is the oldest
    };

    const Uop *uop = nullptr;
    std::uint64_t address = 0;    // virtual
    std::uint32_t line = 0;       // physical
    std::uint16_t fetchDelay = 0; // cycles after the micro-op before; 0 if in the same group
    std::uint16_t walkCycles = 0; // 0 for a TLB hit
    std::uint16_t accessCycles = 0;
    std::uint16_t prefetchCycles = 0; // if not 0, it sets off a prefetch of the next line
    std::int8_t prefetchStride = 0;
    std::uint8_t events = 0;
    std::uint8_t fetchedLines = 0; // that its fetch brings into the L1I, or prefetches
};

} // namespace perspective::model
