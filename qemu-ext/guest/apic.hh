// SPDX-License-Identifier: BSD-3-Clause
// The local APIC's interrupt command register, by which one core calls another.
#pragma once

#include <cstdint>

namespace perspective::model {

class InterruptCommand {
  public:
    /** Physical addresses of its halves. A write to the low one sends the interrupt. */
    static constexpr std::uint64_t Low = 0xfee00300;
    static constexpr std::uint64_t High = 0xfee00310;

    /** A quick test of a virtual address. */
    static constexpr bool mayBeAt(std::uint64_t address) {
        constexpr std::uint64_t PageOffset = 0xfff;
        return (address & PageOffset & ~(Low ^ High)) == (Low & PageOffset);
    }

    /** Gives a bit for each core that this write interrupts, the writer's own perhaps too. */
    std::uint32_t write(std::uint64_t physical, std::uint32_t value) {
        if (physical == High) {
            destination = value >> 24;
        }
        if (physical != Low) {
            return 0;
        }
        constexpr unsigned ToDestination = 0;
        constexpr unsigned ToSelf = 1;
        if (const unsigned shorthand = value >> 18 & 3; shorthand != ToDestination) {
            return shorthand == ToSelf ? 0 : UINT32_MAX;
        }
        // With at most 8 cores, Linux gives core n the logical id 1 << n.
        const bool logical = (value >> 11 & 1) != 0;
        return logical ? destination : 1U << destination % 32;
    }

  private:
    std::uint32_t destination = 0;
};

} // namespace perspective::model
