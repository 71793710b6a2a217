// SPDX-License-Identifier: BSD-3-Clause
// How the hardware reads guest memory. It has no other source of knowledge about views.
#pragma once

#include <cstdint>
#include <variant>

#include "hw/address.hh"

namespace perspective {

/** Aligned to its size, so it never crosses a cache line. Virtual ones are made at CPL 0. */
struct Read {
    static constexpr unsigned MaxSize = 64;

    std::variant<VirtAddr, PhysAddr> address;
    unsigned size = 0;
};

/** Each engine implements this. */
class Memory {
  public:
    virtual ~Memory() = default;

    /** Start a timed read, and answer it exactly once with ViewUnit::readDone(slot, ...). */
    virtual void startRead(unsigned slot, const Read &read) = 0;
    /** Read in no time and without a trace, for ideal caches and self-tests. False on a fault. */
    virtual bool readNow(const Read &read, std::uint8_t *data) = 0;
};

} // namespace perspective
