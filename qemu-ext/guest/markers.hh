// SPDX-License-Identifier: GPL-2.0-only
// Recognising the loads of workloads/guest/marker.h.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "hw/address.hh"
#include "qemu-ext/guest/registers.hh"
#include "workloads/guest/marker_ids.h"

namespace perspective::model {

struct Marker {
    bool begins;
    std::uint64_t id;
};

inline std::string bytesOf(const qemu_plugin_insn *instruction) {
    std::array<char, 16> bytes{};
    return {bytes.data(), qemu_plugin_insn_data(instruction, bytes.data(), bytes.size())};
}

/** A program's load of RAX from the address in a register. */
inline bool mayBeMarker(std::uint64_t pc, const std::string &bytes) {
    if (bytes.size() < 3 || (bytes[0] & ~1) != 0x48 || bytes[1] != '\x8b') {
        return false;
    }
    const bool plain = (bytes[2] & 0xf8) == 0;
    const bool byFramePointer = bytes[2] == 0x45 && bytes.back() == 0;
    return (plain || byFramePointer) && isUserAddress(VirtAddr{pc});
}

/** For the callback of such a load. */
inline std::optional<Marker> markerAt(qemu_plugin_meminfo_t info, std::uint64_t address,
                                      const GuestRegisters &registers) {
    constexpr std::uint64_t Page = 1 << PageShift;
    if (address % Page != MARKER_BEGIN_OFFSET % Page &&
        address % Page != MARKER_END_OFFSET % Page) {
        return std::nullopt;
    }
    const std::uint64_t offset =
        qemu_plugin_hwaddr_phys_addr(qemu_plugin_get_hwaddr(info, address)) - MARKER_BASE;
    if (offset != MARKER_BEGIN_OFFSET && offset != MARKER_END_OFFSET) {
        return std::nullopt;
    }
    return Marker{offset == MARKER_BEGIN_OFFSET, registers.read(GuestRegisters::Rdi)};
}

} // namespace perspective::model
