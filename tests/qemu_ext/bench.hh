// SPDX-License-Identifier: BSD-3-Clause
// Runs hand-assembled code through the timing model, with no QEMU.
#pragma once

#include <cstring>
#include <deque>
#include <vector>

#include "qemu-ext/core/simulation.hh"

namespace perspective::model::test {

using Bytes = std::vector<std::uint8_t>;

constexpr std::uint64_t Code = 0xffffffff80010000;
constexpr std::uint64_t Data = 0xffffffff80100000;
constexpr std::uint64_t PageTable = 0x1000;

/** RAM in which one gigabyte page maps the kernel's image at physical address 0. */
inline Bytes mappedImage(std::size_t size) {
    Bytes ram(size);
    const std::uint64_t top = 0x2000 | 1;
    const std::uint64_t gigabyte = 1 << 7 | 1;
    std::memcpy(&ram[0x1000 + 8 * 511], &top, 8);
    std::memcpy(&ram[0x2000 + 8 * 510], &gigabyte, 8);
    return ram;
}

class Bench {
  public:
    explicit Bench(const Machine &machine = {}, const char *scheme = "unsafe")
        : ram(mappedImage(1 << 16)),
          simulation(machine, {defence(scheme)}, GuestRam(ram.data(), ram.size())) {
        for (unsigned core = 0; core < machine.cores; ++core) {
            simulation.writeCr3(core, PageTable);
        }
    }

    /** Execute one instruction, which accesses `address` if it accesses memory. */
    void run(const Bytes &bytes, std::uint64_t address = 0, std::uint64_t next = 0,
             unsigned core = 0) {
        const Instruction &instruction = keep(pc, bytes).instructions.front();
        std::vector<Access> accesses;
        for (const Uop &uop : instruction.uops) {
            if (uop.kind >= Uop::Kind::Load) {
                accesses.push_back({pc, address, uop.size, uop.kind == Uop::Kind::Store});
            }
        }
        const CodeBlock &block = blocks.back();
        pc = next != 0 ? next : instruction.next();
        simulation.executed(core, block, accesses, &keep(pc, {0x90}));
    }

    /** The cycles that `code` takes from an empty pipeline, starting at Code. */
    template <class Function> Cycle time(Function code) {
        pc = Code;
        run({0x0f, 0xae, 0xe8}); // lfence
        const Cycle start = simulation.read(0).clocks[0];
        code();
        return simulation.read(0).clocks[0] - start;
    }

    /** The same, once the caches and the predictor know the code. */
    template <class Function> Cycle timeWarm(Function code) {
        for (int round = 0; round < 4; ++round) {
            time(code);
        }
        return time(code);
    }

    std::uint64_t counter(const char *name) { return simulation.read(0).counters.at(name); }

    std::uint64_t pc = Code;
    Bytes ram;
    Simulation simulation;

  private:
    static Defence defence(const char *scheme) {
        Defence made;
        made.settings.scheme = scheme;
        return made;
    }

    CodeBlock &keep(std::uint64_t at, const Bytes &bytes) {
        return blocks.emplace_back(CodeBlock{{decode(at, bytes.data(), bytes.size())}});
    }

    std::deque<CodeBlock> blocks;
};

inline const Bytes AddRaxRbx{0x48, 0x01, 0xd8};
inline const Bytes LeaRcxRbx{0x48, 0x8d, 0x0b};   // depends on nothing that changes
inline const Bytes ChaseRax{0x48, 0x8b, 0x00};    // mov (%rax), %rax
inline const Bytes LoadRdxRsi{0x48, 0x8b, 0x16};  // mov (%rsi), %rdx
inline const Bytes StoreRbxRsi{0x48, 0x89, 0x1e}; // mov %rbx, (%rsi)
inline const Bytes JumpIfZero{0x74, 0x04};

} // namespace perspective::model::test
