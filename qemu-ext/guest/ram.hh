// SPDX-License-Identifier: BSD-3-Clause
// The guest's physical memory, and its page tables.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>

namespace perspective::model {

struct Mapping {
    std::uint64_t virtualBase = 0;
    std::uint64_t physicalBase = 0;
    std::uint64_t size = 0; // 0 for none
    bool global = false;
    bool executable = true;

    [[nodiscard]] bool covers(std::uint64_t address) const { return address - virtualBase < size; }
    [[nodiscard]] std::uint64_t physical(std::uint64_t address) const {
        return physicalBase + (address - virtualBase);
    }
};

class GuestRam {
  public:
    GuestRam(const std::uint8_t *bytes, std::uint64_t size) : bytes(bytes), byteCount(size) {}

    [[nodiscard]] const std::uint8_t *data() const { return bytes; }
    [[nodiscard]] std::uint64_t size() const { return byteCount; }

    /** False if that is not RAM. */
    bool read(std::uint64_t address, void *data, unsigned length) const {
        if (address >= byteCount || length > byteCount - address) {
            return false;
        }
        std::memcpy(data, bytes + address, length);
        return true;
    }

    /** `visit` gets the physical address of each entry that the walk reads. */
    template <class Visit>
    std::optional<Mapping> walk(std::uint64_t cr3, std::uint64_t address, Visit visit) const {
        constexpr std::uint64_t Present = 1, Large = 1 << 7, Global = 1 << 8;
        constexpr std::uint64_t FrameBits = 0x000ffffffffff000;
        constexpr std::uint64_t NoExecute = 1ULL << 63;
        std::uint64_t entry = cr3;
        bool executable = true;
        for (unsigned shift = 39;; shift -= 9) {
            const std::uint64_t slot = (entry & FrameBits) + 8 * (address >> shift & 511);
            visit(slot);
            if (!read(slot, &entry, sizeof(entry)) || (entry & Present) == 0) {
                return std::nullopt;
            }
            executable &= (entry & NoExecute) == 0;
            if (shift == 12 || (entry & Large) != 0) {
                const std::uint64_t span = 1ULL << shift;
                return Mapping{address & -span, entry & FrameBits & -span, span,
                               (entry & Global) != 0, executable};
            }
        }
    }

    /** Nothing unless the address is canonical, and mapped to RAM. */
    [[nodiscard]] std::optional<std::uint64_t> translate(std::uint64_t cr3,
                                                         std::uint64_t address) const {
        const bool canonical = (address + (1ULL << 47)) >> 48 == 0;
        const auto mapping = canonical ? walk(cr3, address, [](std::uint64_t) {}) : std::nullopt;
        if (mapping && mapping->physical(address) < byteCount) {
            return mapping->physical(address);
        }
        return std::nullopt;
    }

    [[nodiscard]] bool mayExecute(std::uint64_t cr3, std::uint64_t address) const {
        const auto mapping = walk(cr3, address, [](std::uint64_t) {});
        return mapping && mapping->executable;
    }

  private:
    const std::uint8_t *bytes;
    std::uint64_t byteCount;
};

} // namespace perspective::model
