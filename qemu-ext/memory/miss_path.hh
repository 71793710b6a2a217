// SPDX-License-Identifier: BSD-3-Clause
// What limits one core's misses besides their latency: how many may be outstanding, and the link
// on which their lines arrive. The figures are those of gem5's Ruby.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "qemu-ext/decode/uop.hh"

namespace perspective::model {

/** A line and its header, at 16 bytes a cycle. A message without data takes one. */
constexpr unsigned LineTransferCycles = 5;

class MissPath {
  public:
    /** When a line arrives that would do so in this cycle on an idle link. Ask in any order. */
    Cycle transfer(Cycle cycle) {
        constexpr std::uint64_t Needed = (1U << LineTransferCycles) - 1;
        for (;;) {
            std::uint64_t &first = busyFrom(cycle);
            std::uint64_t &second = busyFrom(cycle + Span);
            const unsigned offset = cycle % Span;
            const std::uint64_t taken = (first | second << Span) >> offset & Needed;
            if (taken == 0) {
                first |= Needed << offset & UINT32_MAX;
                second |= Needed << offset >> Span;
                return cycle;
            }
            cycle += 64 - __builtin_clzll(taken);
        }
    }

    /** The entry of the miss queue that is free soonest: set it to when it is free again. */
    Cycle &queueEntry() { return *std::min_element(queue.begin(), queue.end()); }

  private:
    static constexpr unsigned Span = 32;
    static constexpr unsigned QueueEntries = 16;

    struct Stretch {
        Cycle number = 0;
        std::uint64_t busy = 0; // a bit for each of Span cycles
    };

    std::uint64_t &busyFrom(Cycle cycle) {
        Stretch &stretch = calendar[cycle / Span % calendar.size()];
        if (stretch.number != cycle / Span) {
            stretch = {cycle / Span};
        }
        return stretch.busy;
    }

    std::array<Stretch, 256> calendar{};
    std::array<Cycle, QueueEntries> queue{};
};

} // namespace perspective::model
