// SPDX-License-Identifier: BSD-3-Clause
// One core's model-specific registers, and the addresses that follow from them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "hw/abi.h"
#include "hw/address.hh"

namespace perspective {

constexpr ViewId EmptyView{PERSPECTIVE_EMPTY_VIEW};

/** Where an address lies in the current view's DSVMT. */
struct WindowPosition {
    PhysAddr root;
    std::uint64_t offset;
};

class Registers {
  public:
    static constexpr std::uint32_t First = MSR_PERSPECTIVE_VIEW;
    static constexpr std::uint32_t Count = MSR_PERSPECTIVE_LOCAL + 1 - First;

    static constexpr bool exists(std::uint64_t msr) { return msr - First < Count; }

    void write(std::uint32_t msr, std::uint64_t value) { values.at(msr - First) = value; }
    [[nodiscard]] std::uint64_t read(std::uint32_t msr) const { return values.at(msr - First); }

    [[nodiscard]] ViewId view() const {
        return static_cast<ViewId>(read(MSR_PERSPECTIVE_VIEW) & PERSPECTIVE_VIEW_ID_MASK);
    }

    /** Nothing for code outside the kernel's own text, which is in no ISV. */
    [[nodiscard]] std::optional<std::uint64_t> textOffset(VirtAddr pc) const {
        const std::uint64_t offset = pc.value - read(MSR_PERSPECTIVE_TEXT_BASE);
        return offset < read(MSR_PERSPECTIVE_TEXT_SIZE) ? std::optional(offset) : std::nullopt;
    }

    /** The byte of the current view's ISV pages that holds the bit for this offset. */
    [[nodiscard]] VirtAddr isvAddress(std::uint64_t textOffset) const {
        const std::uint64_t viewStart =
            static_cast<std::uint64_t>(view()) * read(MSR_PERSPECTIVE_TEXT_SIZE);
        return VirtAddr{read(MSR_PERSPECTIVE_ISV_BASE)} + (viewStart + textOffset) / 8;
    }

    /** Whether the current view has this address as part of the core's own page. */
    [[nodiscard]] bool isLocal(VirtAddr address) const {
        return (read(MSR_PERSPECTIVE_VIEW) & PERSPECTIVE_VIEW_HAS_LOCAL) != 0 &&
               (address.value ^ read(MSR_PERSPECTIVE_LOCAL)) >> PageShift == 0;
    }

    /** Nothing for an address in no window, which is in no DSV. */
    [[nodiscard]] std::optional<WindowPosition> locate(VirtAddr address) const {
        const PhysAddr roots{read(MSR_PERSPECTIVE_VIEW) &
                             ~(PERSPECTIVE_VIEW_ID_MASK | PERSPECTIVE_VIEW_HAS_LOCAL)};
        for (unsigned window = 0; window < PERSPECTIVE_WINDOWS; ++window) {
            const std::uint64_t offset = address.value - read(MSR_PERSPECTIVE_WINDOW(window));
            if (offset >> PERSPECTIVE_WINDOW_SHIFT == 0) {
                return WindowPosition{roots + window * PERSPECTIVE_DSVMT_TABLE_BYTES, offset};
            }
        }
        return std::nullopt;
    }

  private:
    std::array<std::uint64_t, Count> values{};
};

} // namespace perspective
