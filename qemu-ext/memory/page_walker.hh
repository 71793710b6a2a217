// SPDX-License-Identifier: BSD-3-Clause
// The data TLB's walker. As in gem5, it makes one walk at a time, and one for each access that
// misses: also for those that follow another to the same page.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "qemu-ext/decode/uop.hh"
#include "qemu-ext/guest/machine.hh"

namespace perspective::model {

struct Page {
    std::uint64_t address; // any in it
    bool large;

    [[nodiscard]] std::uint64_t base() const { return address & ~0ULL << (large ? 21 : 12); }
    [[nodiscard]] unsigned levels() const { return large ? 3 : 4; }
};

class PageWalker {
  public:
    explicit PageWalker(const Machine &machine) : levelCycles(machine.l1d.latency) {}

    /** Whether the page's first walk is still under way in this cycle. */
    [[nodiscard]] bool isWalking(Page page, Cycle cycle) const {
        return free > cycle && std::any_of(recent.begin(), recent.end(), [&](const Walk &walk) {
                   return walk.done > cycle && walk.base == page.base();
               });
    }

    /**
     * When an access that asks in this cycle has its translation, or 0 if it hits. `walkCycles` is
     * 0 if the TLB has the page once all walks so far are done.
     */
    Cycle translate(Page page, Cycle cycle, unsigned walkCycles) {
        if (walkCycles != 0) {
            free = std::max(cycle, free) + walkCycles;
            recent[walks++ % recent.size()] = {page.base(), free};
            return free;
        }
        if (!isWalking(page, cycle)) {
            return 0;
        }
        ++repeats;
        return free += Cycle{page.levels()} * levelCycles;
    }

    /** Misses that the TLB itself has not counted. */
    [[nodiscard]] std::uint64_t repeatedWalks() const { return repeats; }

  private:
    struct Walk {
        std::uint64_t base = 0;
        Cycle done = 0;
    };

    const unsigned levelCycles;
    std::array<Walk, 8> recent{};
    std::uint64_t walks = 0;
    std::uint64_t repeats = 0;
    Cycle free = 0;
};

} // namespace perspective::model
