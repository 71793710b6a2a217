// SPDX-License-Identifier: BSD-3-Clause
// A decoded x86-64 instruction.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "qemu-ext/decode/uop.hh"

namespace perspective::model {

struct Instruction {
    enum class Flow : std::uint8_t {
        Next,
        Conditional,
        Jump,
        Call,
        Return,
        Repeat, // a string instruction with a REP prefix: `uops` are one iteration
        Far,    // system calls and returns from them or from interrupts
    };
    /** What the model must learn from the guest's registers. */
    enum class Effect : std::uint8_t {
        None,
        WriteMsr,
        WriteCr3,
        WriteCr4,
        InvalidatePage,
    };
    /** Those whose time the machine file sets. */
    enum class Slow : std::uint8_t { No, WriteCr3, Verw, Lfence };

    std::uint64_t pc = 0;
    std::uint64_t target = 0; // of a direct branch, or 0
    std::uint8_t length = 0;
    Flow flow = Flow::Next;
    Effect effect = Effect::None;
    Slow slow = Slow::No;
    std::uint8_t operandRegister = 0; // of WriteCr3 and InvalidatePage: 0 is RAX, as encoded
    bool accessesMemory = false;
    bool halts = false;
    std::vector<Uop> uops;     // of a branch, the last one decides it
    std::vector<Uop> preamble; // of a Repeat, before its first iteration

    [[nodiscard]] std::uint64_t next() const { return pc + length; }
};

/** Bytes that are no instruction decode as one micro-op that does nothing. */
Instruction decode(std::uint64_t pc, const std::uint8_t *bytes, std::size_t length);

/** What the core does between an interrupt or a fault and its handler. */
const Instruction &interruptEntry();

} // namespace perspective::model
