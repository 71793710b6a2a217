// SPDX-License-Identifier: BSD-3-Clause
// The time that a guest reads when its clock is the model's. It is the same on all cores, and never
// goes back. Instructions that are not timed take as long as the last ones that were.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

namespace perspective::model {

class GuestClock {
  public:
    /** The run has come so far: on the reading core's timeline, and over all cores. */
    void advance(std::int64_t time, std::uint64_t instructions, bool timed) {
        const std::int64_t cycles = std::max<std::int64_t>(time - latest, 0);
        const std::uint64_t executed = std::max(instructions, counted) - counted;
        latest += cycles;
        counted += executed;
        if (timed && !wasTimed) {
            timedCycles = timedInstructions = 0;
        }
        wasTimed = timed;
        if (timed) {
            timedCycles += cycles;
            timedInstructions += executed;
            elapsed += double(cycles);
        } else {
            const double pace = double(timedCycles + 1) / double(timedInstructions + 1);
            elapsed += pace * double(executed);
        }
    }

    /** QEMU's own count is the first reading, and says how long a sleep was. */
    std::uint64_t read(std::uint64_t count, bool slept) {
        if (!lastCount) {
            elapsed = 0;
            start = count;
        } else if (slept) {
            start += count - *lastCount;
        }
        lastCount = count;
        return start + std::llround(elapsed);
    }

  private:
    std::int64_t latest = 0;
    std::uint64_t counted = 0;
    bool wasTimed = true;
    std::uint64_t timedCycles = 0; // of the last stretch that was timed, like the next
    std::uint64_t timedInstructions = 0;

    double elapsed = 0;
    std::uint64_t start = 0;
    std::optional<std::uint64_t> lastCount;
};

} // namespace perspective::model
