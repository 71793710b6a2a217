// SPDX-License-Identifier: BSD-3-Clause
// An instruction whose execution could leak, as an engine describes it.
#pragma once

#include <cstdint>

#include "hw/address.hh"

namespace perspective {

struct Transmitter {
    enum class Kind : std::uint8_t { Load, Store };

    Kind kind = Kind::Load;
    bool kernelMode = true; // from the privilege level, never from an address
    VirtAddr pc;
    /** The whole access, even if the core splits it. It spans at most two pages. */
    VirtAddr address;
    unsigned size = 1;
};

} // namespace perspective
