// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <cstdint>

namespace perspective::model {

/** A memory access, by its virtual address. */
struct Access {
    std::uint64_t pc;
    std::uint64_t address;
    unsigned size;
    bool store;
};

} // namespace perspective::model
