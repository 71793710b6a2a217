// SPDX-License-Identifier: BSD-3-Clause
// An instruction as a flow of data: what it reads, what it writes, and where in memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "qemu-ext/guest/ram.hh"

namespace perspective::model {

/** Bit N is the general register that is encoded as N. */
using RegisterSet = std::uint16_t;

struct MemoryOperand {
    static constexpr std::int8_t None = -1;

    std::int8_t base = None;
    std::int8_t index = None;
    std::uint8_t scale = 0;
    bool gsRelative = false;
    bool loads = false;
    bool stores = false;
    unsigned size = 0;
    std::uint64_t displacement = 0;

    [[nodiscard]] RegisterSet registers() const {
        return (base == None ? 0 : 1U << base) | (index == None ? 0 : 1U << index);
    }
};

struct Operation {
    enum class Kind : std::uint8_t {
        Plain,
        Move,
        Constant, // such as xor of a register with itself
        MakeMask, // sbb of a register from itself, as in array_index_nospec()
        And,
        AndNarrow, // with a constant that leaves less than a page
        Conditional,
        Indirect, // a jump, call or return to a computed address
        Barrier,  // no wrong path goes past it
    };

    std::uint64_t pc = 0;
    std::uint64_t target = 0; // of a direct branch
    Kind kind = Kind::Barrier;
    std::uint8_t length = 0;
    std::uint8_t condition = 0; // of a Conditional, as encoded
    bool calls = false;
    bool returns = false;
    bool repeats = false; // as often as RCX says
    bool fences = false;  // a Barrier that only orders
    bool readsFlags = false;
    bool writesFlags = false;
    RegisterSet sources = 0; // for their values, not as addresses
    RegisterSet results = 0;
    RegisterSet partlyKept = 0; // results that keep some of what they had
    std::vector<MemoryOperand> memory;

    [[nodiscard]] std::uint64_t next() const { return pc + length; }
};

/** Bytes that are no instruction are a Barrier. */
Operation decodeOperation(std::uint64_t pc, const std::uint8_t *bytes, std::size_t length);

/**
 * QEMU keeps its status flags where no plugin can read them. These stand in: some under which a
 * conditional branch goes to `target`, or `otherwise` after any other operation.
 */
std::uint64_t flagsAfter(const Operation &branch, std::uint64_t target, std::uint64_t otherwise);

/** The kernel's instructions. One is decoded again only if other bytes are at its address. */
class Operations {
  public:
    explicit Operations(const GuestRam &ram) : ram(ram) {}

    const Operation &at(std::uint64_t pc, std::uint64_t cr3);

  private:
    /** The longest instruction's worth, and in the last how many of those are mapped. */
    using Bytes = std::array<std::uint8_t, 16>;

    struct Decoded {
        Bytes bytes;
        Operation operation;
    };

    Bytes bytesAt(std::uint64_t pc, std::uint64_t cr3);

    const GuestRam ram;
    std::unordered_multimap<std::uint64_t, Decoded> decoded;
    static constexpr std::size_t RecentCount = 1 << 20;
    std::vector<const Decoded *> recent = decltype(recent)(RecentCount); // neighbours stay near
    std::pair<std::uint64_t, std::uint64_t> lastPage{};                  // its CR3 and address
    std::optional<std::uint64_t> lastFrame;
};

} // namespace perspective::model
