// SPDX-License-Identifier: BSD-3-Clause
// Strong types, so that a virtual address cannot pass for a physical one.
#pragma once

#include <cstdint>

namespace perspective {

template <class Space> struct Address {
    std::uint64_t value = 0;

    constexpr Address operator+(std::uint64_t bytes) const { return {value + bytes}; }
    constexpr std::uint64_t operator-(Address other) const { return value - other.value; }
    constexpr bool operator==(Address other) const { return value == other.value; }
};

using VirtAddr = Address<struct Virtual>;
using PhysAddr = Address<struct Physical>;

enum class ViewId : std::uint16_t {};

constexpr unsigned PageShift = 12;
constexpr unsigned VirtualBits = 48;

constexpr bool isUserAddress(VirtAddr address) { return address.value >> (VirtualBits - 1) == 0; }

/** The page's number among the 2^36 canonical pages. */
constexpr std::uint64_t pageNumber(VirtAddr address) {
    return (address.value & ((1ULL << VirtualBits) - 1)) >> PageShift;
}

/** The start of the kernel page with this number. */
constexpr VirtAddr kernelPage(std::uint64_t number) {
    return {number << PageShift | ~0ULL << VirtualBits};
}

} // namespace perspective
