// SPDX-License-Identifier: BSD-3-Clause
// Straight-line code, as QEMU translates it. QEMU announces no interrupt and no fault, so how a
// block was left is inferred from where execution goes on.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "hw/address.hh"
#include "qemu-ext/decode/instruction.hh"

namespace perspective::model {

struct CodeBlock {
    struct Exit {
        unsigned completed;                     // instructions
        std::optional<std::uint64_t> successor; // of the last of them, unless that is hidden
        bool interrupted = false;
    };

    std::vector<Instruction> instructions;
    /** Learnt the first time that only an interrupt or a fault can have led here. */
    bool startsHandler = false;

    [[nodiscard]] std::uint64_t start() const { return instructions.front().pc; }
    [[nodiscard]] bool halts() const { return instructions.back().halts; }

    /** By falling through, by a direct branch, or by repeating. */
    [[nodiscard]] bool leadsDirectlyTo(const CodeBlock &next) const {
        using Flow = Instruction::Flow;
        const Instruction &last = instructions.back();
        const std::uint64_t pc = next.start();
        const bool fallsThrough =
            last.flow == Flow::Next || last.flow == Flow::Conditional || last.flow == Flow::Repeat;
        return pc == last.target || (fallsThrough && pc == last.next()) ||
               (last.flow == Flow::Repeat && pc == last.pc);
    }

    /** `lastAccess` is the address of the last instruction that reached memory, or 0. */
    Exit exitTo(CodeBlock *next, std::uint64_t lastAccess) const {
        const unsigned all = instructions.size();
        if (next == nullptr) {
            return {all, std::nullopt};
        }
        const std::uint64_t pc = next->start();
        if (leadsDirectlyTo(*next)) {
            return {all, pc};
        }
        // QEMU breaks a block off at an instruction that touches a device or its own code.
        if (pc >= start() && pc <= instructions.back().pc && lastAccess != instructions.back().pc) {
            return {countUntil([&](const Instruction &i) { return i.pc >= pc; }), std::nullopt};
        }
        next->startsHandler |= !isUserAddress(VirtAddr{pc}) && !mayJumpTo(pc);
        if (!next->startsHandler) {
            return {all, pc};
        }
        // A fault stops at the first instruction that owes an access.
        const auto faulted = [&](const Instruction &i) {
            return i.accessesMemory && i.pc > lastAccess;
        };
        return {countUntil(faulted), std::nullopt, true};
    }

  private:
    template <class Predicate> [[nodiscard]] unsigned countUntil(Predicate stop) const {
        return std::find_if(instructions.begin(), instructions.end(), stop) - instructions.begin();
    }

    [[nodiscard]] bool mayJumpTo(std::uint64_t pc) const {
        using Flow = Instruction::Flow;
        const Instruction &last = instructions.back();
        const bool indirect =
            last.target == 0 && last.flow != Flow::Next && last.flow != Flow::Repeat;
        return last.flow == Flow::Far ||
               (indirect && isUserAddress(VirtAddr{pc}) == isUserAddress(VirtAddr{last.pc}));
    }
};

} // namespace perspective::model
