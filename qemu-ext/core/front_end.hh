// SPDX-License-Identifier: BSD-3-Clause
// One core's scheme-independent half: turns executed instructions into Steps, by way of the branch
// predictor, the TLBs and the caches.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "qemu-ext/core/branch_predictor.hh"
#include "qemu-ext/decode/instruction.hh"
#include "qemu-ext/guest/access.hh"
#include "qemu-ext/guest/ram.hh"
#include "qemu-ext/memory/caches.hh"
#include "qemu-ext/memory/tlb.hh"

namespace perspective::model {

struct FrontCounters {
    std::uint64_t instructions = 0;
    std::uint64_t microOps = 0;
    std::uint64_t mispredicts = 0;
    std::uint64_t itlbMisses = 0;
    std::uint64_t dtlbMisses = 0;
};

class FrontEnd {
  public:
    static constexpr std::size_t MostStepsOfAnInstruction = 128;

    FrontEnd(const Machine &machine, unsigned core, Caches &caches, const GuestRam &ram);

    /**
     * `successor` is where a branch went, or nothing if an interrupt hid that. The accesses from
     * `first` to `last` are this instruction's.
     */
    void execute(const Instruction &instruction, std::optional<std::uint64_t> successor,
                 const Access *first, const Access *last);
    void interrupt();
    /** Where fetch wrongly went after the latest mispredicted branch, once; else 0. */
    std::uint64_t takeWrongGuess() { return std::exchange(wrongGuess, 0); }

    [[nodiscard]] const BranchPredictor &branchPredictor() const { return predictor; }

    [[nodiscard]] bool isMapped(std::uint64_t address) const {
        return ram.translate(cr3, address).has_value();
    }
    [[nodiscard]] bool hasCached(std::uint64_t address) const {
        const auto physical = ram.translate(cr3, address);
        return physical && dtlb.has(address) && caches.has(core, *physical >> LineShift);
    }

    /** For SpeculationControl's registers, just after the instruction that writes one. */
    void writeControl(std::uint32_t msr, std::uint64_t value);
    [[nodiscard]] const SpeculationControl &speculationControl() const { return control; }

    void setPageTable(std::uint64_t value);
    void flushTlbs();
    void invalidatePage(std::uint64_t address);
    [[nodiscard]] std::uint64_t pageTable() const { return cr3; }

    /** The Steps made since they were last cleared. */
    [[nodiscard]] Step *begin() { return steps.data(); }
    [[nodiscard]] Step *end() { return tail; }
    [[nodiscard]] bool nearlyFull() const { return tail - steps.data() > BatchSteps; }
    void clear();

    FrontCounters counters;

  private:
    static constexpr std::ptrdiff_t BatchSteps = 512;

    void fetch(const Instruction &instruction);
    void append(const Uop &uop);
    void append(const Uop *uop, const Uop *end, const Access *first, const Access *last);
    void accessMemory(Step &step);
    /** What is not mapped is at the physical address 0. */
    Mapping translate(Tlb &tlb, std::uint64_t address, unsigned &walkCycles);
    void repeat(const Instruction &instruction, const Access *first, const Access *last);
    [[nodiscard]] bool startsWithBarrier(std::uint64_t pc) const;
    void resolve(BranchPredictor::Verdict verdict, bool endsFetchGroup);
    void stallLast(unsigned cycles);
    [[nodiscard]] unsigned cyclesOf(Instruction::Slow slow) const;

    const unsigned core;
    const Mitigations mitigations;
    SpeculationControl control;
    Caches &caches;
    const GuestRam &ram;
    BranchPredictor predictor;
    Tlb itlb;
    Tlb dtlb;
    std::uint64_t cr3 = 0;

    std::vector<Step> steps;
    Step *tail;
    std::uint64_t fetchLine = 0;
    unsigned fetchDelay = 0;       // for the next Step
    unsigned fetchedLines = 0;     // likewise
    std::uint64_t lastAddress = 0; // stands in for accesses that QEMU does not make
    std::uint64_t repeatingPc = 0;
    std::uint64_t wrongGuess = 0;
};

} // namespace perspective::model
