// SPDX-License-Identifier: BSD-3-Clause
// Follows the user's data along the kernel's real path, which is where wrong paths start from.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "qemu-ext/guest/access.hh"
#include "qemu-ext/wrong_path/free_bits.hh"
#include "qemu-ext/wrong_path/taint.hh"

namespace perspective::model {

/** Straight-line code, ready to be followed. */
struct Stretch {
    struct Step {
        const Operation *operation;
        BitFlow flow;
    };

    void add(const Operation &operation, const BitFlow &flow) {
        steps.push_back({&operation, flow});
        touched |= operation.sources | operation.results;
        makesMask |= operation.kind == Operation::Kind::MakeMask;
        writesFlags |= operation.writesFlags;
        comparison = operation.writesFlags ? flow : comparison;
        for (std::int8_t &number : comparison.compared) {
            if (number != MemoryOperand::None && (operation.results >> number & 1) != 0) {
                number = MemoryOperand::None;
            }
        }
    }

    std::vector<Step> steps;
    RegisterSet touched = 0;
    bool makesMask = false;
    bool writesFlags = false;
    BitFlow comparison; // that set the flags last, with the registers that still hold its values
};

/** Of one core. */
class RealPath {
  public:
    explicit RealPath(ControlledMemory &memory) : memory(&memory) {}

    void runUserCode() {
        if (!fresh) {
            labels.general.fill({true});
            free.fill(~0ULL);
            labels.general[StackPointer] = {};
            free[StackPointer] = 0;
            std::generate(origins.begin(), origins.end(), [&] { return ++lastOrigin; });
            labelled = AllButStack;
            fresh = true;
        }
    }

    /** The first `count` of its instructions ran, and made those accesses. */
    void run(const Stretch &code, unsigned count, const std::vector<Access> &accesses) {
        fresh = false;
        if (count == code.steps.size() && hasNoLabel(code, accesses)) {
            for (const Access &access : accesses) {
                if (access.store) {
                    memory->write(access.address, access.size, std::nullopt);
                }
            }
            labels.flags = code.writesFlags ? Label{} : labels.flags;
            return;
        }
        const Access *next = accesses.data();
        const Access *const end = next + accesses.size();
        for (unsigned i = 0; i < count; ++i) {
            const Access *first = next;
            while (next != end && next->pc == code.steps[i].operation->pc) {
                ++next;
            }
            step(code.steps[i], first, next);
        }
    }

    /** The branch at its end has gone that way, which the user's values must go on to fit. */
    void pass(const Stretch &code, bool taken) {
        if (!labels.flags.controlled) {
            return;
        }
        const auto left = code.comparison.leftBy(code.steps.back().operation->condition, taken);
        for (std::size_t side = 0; side < left.size(); ++side) {
            const std::int8_t number = code.comparison.compared[side];
            if (number == MemoryOperand::None || free[number] == 0) {
                continue;
            }
            for (std::size_t copy = 0; copy < free.size(); ++copy) {
                free[copy] &= origins[copy] == origins[number] ? left[side] : ~0ULL;
            }
        }
    }

    RegisterLabels labels;
    FreeBits free{};

  private:
    static constexpr unsigned StackPointer = 4;
    static constexpr RegisterSet AllButStack = RegisterSet(~(1U << StackPointer));

    /** Most of the kernel's work is on its own data. */
    [[nodiscard]] bool hasNoLabel(const Stretch &code, const std::vector<Access> &accesses) const {
        return (code.touched & labelled) == 0 && !code.makesMask &&
               std::none_of(accesses.begin(), accesses.end(), [&](const Access &access) {
                   return !access.store && memory->any(access.address, access.size);
               });
    }

    void step(const Stretch::Step &step, const Access *first, const Access *end) {
        const Operation &operation = *step.operation;
        Label loaded;
        std::uint64_t bits = 0;
        for (const Access *access = first; access != end; ++access) {
            const auto read =
                access->store ? std::nullopt : memory->read(access->address, access->size);
            loaded.controlled |= read.has_value();
            bits |= read.value_or(0);
        }
        Label stored;
        if (loaded.controlled || ((operation.sources | operation.results) & labelled) != 0 ||
            operation.kind == Operation::Kind::MakeMask) {
            for (RegisterSet set = operation.sources; set != 0; set &= set - 1) {
                bits |= free[__builtin_ctz(set)];
            }
            bits = step.flow.of(bits);
            stored = labels.apply(operation, loaded);
            noteResults(operation, bits);
        } else if (operation.writesFlags) {
            labels.flags = {};
        }
        // Or one pointer with a user's offset in it would soon infect the allocators.
        const bool followed = stored.controlled && !stored.mixed;
        for (const Access *access = first; access != end; ++access) {
            if (access->store) {
                memory->write(access->address, access->size,
                              followed ? std::optional(bits) : std::nullopt);
            }
        }
    }

    void noteResults(const Operation &operation, std::uint64_t bits) {
        const bool copies = operation.kind == Operation::Kind::Move && operation.sources != 0;
        for (RegisterSet set = operation.results; set != 0; set &= set - 1) {
            const unsigned number = __builtin_ctz(set);
            const Label &label = labels.general[number];
            const bool keeps = ((operation.partlyKept & ~operation.sources) >> number & 1) != 0;
            free[number] = label.controlled ? bits | (keeps ? free[number] : 0) : 0;
            origins[number] = copies ? origins[__builtin_ctz(operation.sources)] : ++lastOrigin;
            labelled &= ~(1U << number);
            labelled |= label.controlled || label.mask || label.mixed ? 1U << number : 0;
        }
    }

    ControlledMemory *memory;
    std::array<std::uint64_t, 16> origins{}; // equal for copies of one value
    std::uint64_t lastOrigin = 0;
    RegisterSet labelled = 0; // those with any label
    bool fresh = false;       // from user space
};

} // namespace perspective::model
