// SPDX-License-Identifier: BSD-3-Clause
// Labels on values, and how an instruction passes them on.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "hw/address.hh"
#include "qemu-ext/wrong_path/operation.hh"

namespace perspective::model {

struct Label {
    bool controlled = false; // by the user
    bool mask = false;       // all ones or all zeros, as a bounds check really came out
    /** If not 0, it depends on a marked load: this many instructions into the wrong path. */
    std::uint16_t marked = 0;
    bool mixed = false;       // the kernel's own data went into it too
    bool speculative = false; // it depends on a load of the wrong path

    Label operator|(Label other) const {
        return {controlled || other.controlled, mask || other.mask, std::max(marked, other.marked),
                mixed || other.mixed, speculative || other.speculative};
    }
};

struct RegisterLabels {
    std::array<Label, 16> general{};
    Label flags;

    [[nodiscard]] Label of(RegisterSet set) const {
        Label label;
        for (; set != 0; set &= set - 1) {
            label = label | general[__builtin_ctz(set)];
        }
        return label;
    }

    [[nodiscard]] bool hasKernelData(const Operation &operation, Label loaded) const {
        bool found = !operation.memory.empty() && !loaded.controlled &&
                     std::any_of(operation.memory.begin(), operation.memory.end(),
                                 [](const MemoryOperand &operand) { return operand.loads; });
        for (RegisterSet set = operation.sources; set != 0; set &= set - 1) {
            found |= !general[__builtin_ctz(set)].controlled;
        }
        return found;
    }

    /** Labels the operation's results, and gives the label of what it stores. */
    Label apply(const Operation &operation, Label loaded) {
        using Kind = Operation::Kind;
        Label label = operation.kind == Kind::Constant ? Label{} : of(operation.sources) | loaded;
        label.mixed = label.controlled && (label.mixed || hasKernelData(operation, loaded));
        if (operation.kind == Kind::MakeMask) {
            label = {false, true, 0, false, label.speculative};
        } else if (operation.kind != Kind::Move) {
            const bool bounded = operation.kind == Kind::And && label.mask;
            label.controlled &= !bounded && operation.kind != Kind::AndNarrow;
            label.mask = false;
        }
        // To choose between two values by a flag is not to control them.
        label.marked =
            std::max(label.marked, operation.readsFlags ? flags.marked : std::uint16_t{});
        label.speculative |= operation.readsFlags && flags.speculative;
        for (RegisterSet set = operation.results; set != 0; set &= set - 1) {
            const unsigned number = __builtin_ctz(set);
            const bool keeps =
                (operation.partlyKept >> number & 1) != 0 && (operation.sources >> number & 1) == 0;
            general[number] = keeps ? general[number] | label : label;
            general[number].mixed |= keeps && general[number].controlled;
        }
        if (operation.writesFlags) {
            flags = label;
        }
        return operation.kind == Kind::Indirect ? Label{} : label;
    }
};

/** Which bytes the user controls: all of user space, and what the kernel has copied from it. */
class ControlledMemory {
  public:
    [[nodiscard]] bool any(std::uint64_t address, unsigned size) {
        return read(address, size).has_value();
    }

    /** Nothing unless some byte is the user's. Else the bits that the user may choose freely. */
    [[nodiscard]] std::optional<std::uint64_t> read(std::uint64_t address, unsigned size) {
        if (isUserAddress(VirtAddr{address})) {
            return ~0ULL;
        }
        std::uint64_t bits = 0;
        unsigned all = 0;
        forEach(address, size, false, [&](unsigned index, Byte byte) {
            all |= byte;
            bits |= std::uint64_t(byte & 0xff) << 8 * (index % 8);
        });
        return all != 0 ? std::optional(bits) : std::nullopt;
    }

    void write(std::uint64_t address, unsigned size, std::optional<std::uint64_t> bits) {
        if (!isUserAddress(VirtAddr{address})) {
            forEach(address, size, bits.has_value(), [&](unsigned index, Byte &byte) {
                byte = bits ? Users | (*bits >> 8 * (index % 8) & 0xff) : 0;
            });
        }
    }

  private:
    using Byte = std::uint16_t; // 0, or Users and the free bits
    static constexpr Byte Users = 1 << 8;
    static constexpr unsigned PageBytes = 1 << PageShift;
    using Page = std::array<Byte, PageBytes>;

    template <class Visit>
    void forEach(std::uint64_t address, unsigned size, bool make, Visit visit) {
        for (unsigned index = 0; index < size;) {
            Page *page = find(address + index, make);
            const unsigned offset = (address + index) % PageBytes;
            const unsigned count = std::min(size - index, PageBytes - offset);
            for (unsigned i = 0; page != nullptr && i < count; ++i) {
                visit(index + i, (*page)[offset + i]);
            }
            index += count;
        }
    }

    Page *find(std::uint64_t address, bool make) {
        const std::uint64_t number = address >> PageShift;
        auto &[cachedNumber, page] = recent[number % recent.size()];
        if (cachedNumber != number || (make && page == nullptr)) {
            const auto found = make ? pages.try_emplace(number).first : pages.find(number);
            cachedNumber = number;
            page = found == pages.end() ? nullptr : &found->second;
        }
        return page;
    }

    std::unordered_map<std::uint64_t, Page> pages; // by virtual address
    std::array<std::pair<std::uint64_t, Page *>, 1024> recent{};
};

} // namespace perspective::model
