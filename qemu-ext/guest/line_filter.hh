// SPDX-License-Identifier: GPL-2.0-only
// Follows the lines that an L2 would see, at little cost: it lets through about what an L1 would.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "qemu-ext/guest/registers.hh"

namespace perspective::model {

class LineFilter {
  public:
    /** For a callback of an access: its physical address, unless its line was accessed lately. */
    std::optional<std::uint64_t> pass(qemu_plugin_meminfo_t info, std::uint64_t address) {
        const std::uint32_t line = address / LineBytes;
        if (std::exchange(recent[line % recent.size()], line) == line) {
            return std::nullopt;
        }
        const qemu_plugin_hwaddr *target = qemu_plugin_get_hwaddr(info, address);
        if (target == nullptr || qemu_plugin_hwaddr_is_io(target)) {
            return std::nullopt;
        }
        return qemu_plugin_hwaddr_phys_addr(target) / LineBytes * LineBytes;
    }

  private:
    static constexpr unsigned LineBytes = 64;
    std::array<std::uint32_t, 4096> recent{};
};

} // namespace perspective::model
