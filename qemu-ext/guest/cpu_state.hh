// SPDX-License-Identifier: BSD-3-Clause
// As much of a CPU's state as a wrong path needs.
#pragma once

#include <array>
#include <cstdint>

namespace perspective::model {

struct CpuState {
    std::array<std::uint64_t, 16> general{}; // in the order of their encodings
    std::uint64_t gsBase = 0;
    std::uint64_t cr3 = 0;
    std::uint64_t flags = 0;
};

} // namespace perspective::model
