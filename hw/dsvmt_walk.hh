// SPDX-License-Identifier: BSD-3-Clause
// One walk of a DSVMT, a read at a time, so that an engine can time each read.
#pragma once

#include <cstdint>
#include <optional>

#include "hw/abi.h"
#include "hw/address.hh"
#include "hw/registers.hh"

namespace perspective {

class DsvmtWalk {
  public:
    explicit DsvmtWalk(const WindowPosition &position)
        : table(position.root), offset(position.offset) {}

    /** Where the next eight bytes are to be read. */
    [[nodiscard]] PhysAddr next() const {
        return table + 8 * (atLeaf() ? index() / WordBits : index());
    }

    /** Take those bytes. Once the walk is over, this says whether the page is in the view. */
    std::optional<bool> take(std::uint64_t word) {
        const auto bits = takeRun(word);
        return bits ? std::optional((*bits & 1) != 0) : std::nullopt;
    }

    /** The same with a bit for each page from this one to the next multiple of 64. */
    std::optional<std::uint64_t> takeRun(std::uint64_t word) {
        if (atLeaf()) {
            return word >> index() % WordBits;
        }
        if ((word & PERSPECTIVE_DSVMT_ALL) != 0) {
            return UINT64_MAX;
        }
        if ((word & PERSPECTIVE_DSVMT_NEXT) == 0) {
            return 0;
        }
        table = PhysAddr{word & PERSPECTIVE_DSVMT_ADDR_MASK};
        shift = shift == PERSPECTIVE_DSVMT_ROOT_SHIFT ? PERSPECTIVE_DSVMT_MIDDLE_SHIFT
                                                      : PERSPECTIVE_DSVMT_PAGE_SHIFT;
        return std::nullopt;
    }

  private:
    static constexpr unsigned WordBits = 64;

    [[nodiscard]] bool atLeaf() const { return shift == PERSPECTIVE_DSVMT_PAGE_SHIFT; }
    [[nodiscard]] std::uint64_t index() const {
        return (offset >> shift) % PERSPECTIVE_DSVMT_FANOUT;
    }

    PhysAddr table;
    std::uint64_t offset;
    unsigned shift = PERSPECTIVE_DSVMT_ROOT_SHIFT;
};

} // namespace perspective
