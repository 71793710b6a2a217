// SPDX-License-Identifier: BSD-3-Clause
// Coherent private L1s with stream prefetchers, a shared L2, and DRAM. Every scheme sees the same
// hits and misses; when a line arrives is each pipeline's own business.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "qemu-ext/guest/machine.hh"
#include "qemu-ext/memory/tag_array.hh"

namespace perspective::model {

class Caches {
  public:
    enum class Use : std::uint8_t { Fetch, Read, Write };

    struct Outcome {
        unsigned cycles; // round trip
        bool missed = false;
        std::int8_t prefetchStride = 0;
        unsigned prefetchCycles = 0;
    };

    /** Over all cores. Misses in an L1 are those of accesses, and the L2's include prefetches. */
    struct Counters {
        std::uint64_t l1iMisses = 0;
        std::uint64_t l1dMisses = 0;
        std::uint64_t l2Misses = 0;
        std::uint64_t l1dWritebacks = 0;
        std::uint64_t l2Writebacks = 0;
    };

    explicit Caches(const Machine &machine);

    Outcome access(unsigned core, Use use, std::uint32_t line) {
        Private &own = cores[core];
        TagArray::Way *way = (use == Use::Fetch ? own.code : own.data).use(line);
        if (way != nullptr && way->prefetchedWith == 0 && (way->exclusive || use != Use::Write)) {
            way->dirty |= use == Use::Write;
            return {hitCycles(use)};
        }
        return slowAccess(core, use, line, way);
    }

    /** For an access that the model skips. */
    void warmL2(std::uint32_t line, bool store) {
        TagArray::Way *way = l2.use(line);
        (way != nullptr ? way : l2.insert(line))->dirty |= store;
    }

    /** Whether the core's L1D has the line. The question leaves no trace. */
    bool has(unsigned core, std::uint32_t line) { return cores[core].data.peek(line) != nullptr; }

    Counters counters;

  private:
    /** Recent misses, each with the line that would continue it and how long it has gone on. */
    struct Filter {
        struct Run {
            std::uint32_t expected = 0;
            unsigned length = 0;
        };
        std::array<Run, 8> runs{};
        unsigned oldest = 0;

        bool startsStream(std::uint32_t line, int stride);
    };

    struct Private {
        TagArray code;
        TagArray data;
        Filter ascending;
        Filter descending;
    };

    [[nodiscard]] unsigned hitCycles(Use use) const {
        return use == Use::Fetch ? machine.l1i.latency : machine.l1d.latency;
    }

    Outcome slowAccess(unsigned core, Use use, std::uint32_t line, TagArray::Way *way);
    /** Bring the line into L1, or make it exclusive there. Gives the cycles beyond L1. */
    unsigned obtain(unsigned core, Use use, std::uint32_t line, std::int8_t stride);
    /** The L1D gives up or shares what this way holds. */
    void writeBack(const TagArray::Way &way);

    Machine machine;
    std::vector<Private> cores;
    TagArray l2;
};

} // namespace perspective::model
