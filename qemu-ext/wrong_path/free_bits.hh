// SPDX-License-Identifier: BSD-3-Clause
// Which bits of a value the user may still choose, once an instruction has been at it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "qemu-ext/wrong_path/operation.hh"

namespace perspective::model {

using FreeBits = std::array<std::uint64_t, 16>; // of each general register

struct BitFlow {
    std::uint64_t read = ~0ULL;    // the bits of its sources that count
    std::uint64_t written = ~0ULL; // and those of its result that they can reach
    int shift = 0;                 // to the left

    /** Of a comparison: its registers, and the bits that are free below its constant, if any. */
    std::array<std::int8_t, 2> compared{MemoryOperand::None, MemoryOperand::None};
    std::uint64_t belowConstant = 0;

    [[nodiscard]] std::uint64_t of(std::uint64_t sources) const {
        return (shift < 0 ? (sources & read) >> -shift : (sources & read) << shift) & written;
    }

    /** What stays free of each compared value, once that condition has held or failed. */
    [[nodiscard]] std::array<std::uint64_t, 2> leftBy(std::uint8_t condition, bool holds) const;
};

BitFlow decodeBitFlow(const std::uint8_t *bytes, std::size_t length);

} // namespace perspective::model
