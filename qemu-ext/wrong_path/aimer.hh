// SPDX-License-Identifier: BSD-3-Clause
// Experiments on one load of a wrong path: how far the user's data moves it, and whether what it
// then reads makes a difference that the leak test would see.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "qemu-ext/wrong_path/free_bits.hh"
#include "qemu-ext/wrong_path/wrong_path.hh"

namespace perspective::model {

/** Where a wrong path starts, as for WrongPath::run. */
struct Misprediction {
    CpuState state;
    std::uint64_t branch = 0;
    std::uint64_t realTarget = 0;
    std::uint64_t wrongTarget = 0;
};

struct Aim {
    unsigned bits = 0;               // of the load's address, that the user controls
    std::set<std::uint64_t> leaksAt; // instructions that tell two secrets apart
};

class Aimer : Watcher {
  public:
    /**
     * `writable` is the same memory as `ram`, and is always put back. No secret goes in `text`, or
     * nearer than `largestObject` to where the load was meant to go.
     */
    Aimer(WrongPath &path, ControlledMemory &memory, const GuestRam &ram, std::uint8_t *writable,
          std::pair<std::uint64_t, std::uint64_t> text, std::uint64_t largestObject)
        : path(path), memory(memory), ram(ram), writable(writable), text(std::move(text)),
          largestObject(largestObject) {}

    /** Of the load at `pc`, after it has run `earlier` times on this path. */
    Aim examine(const Misprediction &from, const FreeBits &free, std::uint64_t pc,
                unsigned earlier);

  private:
    /** Some of the user's data: a register at the branch, or memory that the path reads. */
    struct Input {
        std::uint64_t free;
        std::int8_t number;  // of the register, or None
        std::uint8_t *bytes; // of the memory
        unsigned size;
        bool tried = false;
    };
    /** An input, with the bits in which it differs from what the user really gave. */
    struct Change {
        const Input *input = nullptr;
        std::uint64_t flipped = 0;
    };
    struct Load {
        std::uint64_t address;
        unsigned size;
        unsigned input; // 0, or 1 more than the index of an untried one that the address needs
    };
    struct Trace {
        std::vector<std::uint64_t> pcs;
        std::vector<std::pair<unsigned, std::uint64_t>> lines; // with their places in `pcs`
    };
    enum class Purpose : std::uint8_t { FindInputs, FindLoad, Observe };

    std::optional<Label> access(const TransientAccess &access) override;
    bool markedBranch(std::uint64_t, Label) override { return true; }
    Label labelOfMemory(const TransientAccess &access);

    std::optional<Load> run(Purpose why, Change change);
    unsigned bitsMovedBy(const Input &input, std::uint64_t address);
    std::optional<std::pair<Change, std::uint8_t *>> aimAtSecret(const Input &input, Load real);
    std::set<std::uint64_t> differences(Change change, std::uint8_t *secret, unsigned size,
                                        std::pair<std::uint64_t, std::uint64_t> values);
    std::set<std::uint64_t> leaks(const Input &input, Load real);
    /** Null unless they are in one page of RAM. */
    [[nodiscard]] std::uint8_t *bytesAt(std::uint64_t address, unsigned size) const;
    [[nodiscard]] bool isCode(const std::uint8_t *bytes) const;

    WrongPath &path;
    ControlledMemory &memory;
    const GuestRam ram;
    std::uint8_t *const writable;
    const std::pair<std::uint64_t, std::uint64_t> text;
    const std::uint64_t largestObject;

    // Of the load that is examined.
    Misprediction start;
    std::uint64_t loadPc = 0;
    unsigned earlierLoads = 0;
    std::vector<Input> inputs;

    // Of one run.
    Purpose purpose = Purpose::FindLoad;
    unsigned loadsSeen = 0;
    std::optional<Load> load;
    Trace trace;
};

} // namespace perspective::model
