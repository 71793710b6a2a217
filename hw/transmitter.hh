// SPDX-License-Identifier: BSD-3-Clause
// An instruction whose execution could leak, as an engine describes it.
#pragma once

#include <cstdint>

#include "hw/address.hh"

namespace perspective {

struct Transmitter {
    enum class Kind : std::uint8_t { Load, Store, Branch };

    Kind kind = Kind::Load;
    bool kernelMode = true; // from the privilege level, never from an address
    VirtAddr pc;
    /** The whole access, even if the core splits it. It spans at most two pages. */
    VirtAddr address;
    unsigned size = 1;

    // Engines work these out only for a scheme that needs them.
    /** An operand depends on a load that is short of its visibility point. */
    bool tainted = false;
    /** The data TLB and the L1D can serve all of it now. */
    bool hitsL1 = false;
};

} // namespace perspective
