// SPDX-License-Identifier: BSD-3-Clause
// Puts the cores' clocks on one line of time, under one scheme.
//
// A core's clock runs only while it is busy, since QEMU's CPUs take turns. Work on two cores
// overlaps unless one waited for the other: a halted core wakes no earlier than it was called.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "qemu-ext/decode/uop.hh"

namespace perspective::model {

/** Each method takes every core's busy cycles so far. */
class Timeline {
  public:
    using Clocks = std::vector<Cycle>;
    using Time = std::int64_t;

    explicit Timeline(unsigned cores) : idle(cores), calledAt(cores) {}

    [[nodiscard]] Time now(unsigned core, const Clocks &busy) const {
        return static_cast<Time>(busy[core]) + idle[core];
    }

    /** The time of the core that is furthest on. */
    [[nodiscard]] Time latest(const Clocks &busy) const {
        Time furthest = 0;
        for (unsigned core = 0; core < idle.size(); ++core) {
            furthest = std::max(furthest, now(core, busy));
        }
        return furthest;
    }

    /** What any core does from here on starts at this time. */
    void startTogether(Time present, const Clocks &busy) {
        for (unsigned other = 0; other < idle.size(); ++other) {
            idle[other] += present - now(other, busy);
            if (calledAt[other]) {
                calledAt[other] = present;
            }
        }
    }

    /** `caller` sends an interrupt to the halted `core`, which QEMU will run only later. */
    void call(unsigned core, unsigned caller, const Clocks &busy) {
        if (!calledAt[core]) {
            calledAt[core] = now(caller, busy);
        }
    }

    /** If no core called, its timer did, while the others were as far as they are now. */
    void wake(unsigned core, const Clocks &busy) {
        idle[core] += std::max<Time>(calledAt[core].value_or(latest(busy)) - now(core, busy), 0);
        calledAt[core].reset();
    }

  private:
    std::vector<Time> idle;
    std::vector<std::optional<Time>> calledAt;
};

} // namespace perspective::model
