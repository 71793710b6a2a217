// SPDX-License-Identifier: BSD-3-Clause
// What Linux's own mitigations cost in the model, and what they do to it.
#include <gtest/gtest.h>

#include "tests/qemu_ext/bench.hh"

namespace perspective::model::test {
namespace {

constexpr std::uint32_t SpecCtrl = SpeculationControl::SpecCtrl;
constexpr std::uint32_t PredCmd = SpeculationControl::PredCmd;
constexpr std::uint64_t Ibrs = 1, Ssbd = 4, Ibpb = 1;
constexpr std::uint64_t Keep = PERSPECTIVE_CR3_KEEP;

Machine slowMachine() {
    Machine machine;
    machine.mitigations = {true, false, 200, 600, 30, 5000, 400};
    return machine;
}

void writeMsr(Bench &bench, std::uint32_t msr, std::uint64_t value) {
    bench.run({0x0f, 0x30});
    bench.simulation.writeMsr(0, msr, value);
}

TEST(Mitigations, EachInstructionTakesTheMachinesCycles) {
    const auto each = [](const Bytes &bytes, std::uint32_t msr = 0) {
        constexpr int Count = 10;
        Bench bench(slowMachine());
        const Cycle cycles = bench.timeWarm([&] {
            for (int i = 0; i < Count; ++i) {
                msr != 0 ? writeMsr(bench, msr, 0) : bench.run(bytes, Data);
            }
        });
        return double(cycles) / Count;
    };
    EXPECT_NEAR(each({0x0f, 0x22, 0xd8}), 200, 2); // mov %rax, %cr3
    EXPECT_NEAR(each({0x0f, 0x00, 0x2e}), 600, 5); // verw (%rsi)
    EXPECT_NEAR(each({0x0f, 0xae, 0xe8}), 30, 2);  // lfence
    EXPECT_NEAR(each({}, PredCmd), 5000, 5);
    EXPECT_NEAR(each({}, SpecCtrl), 400, 5);
}

/** Whether a load misses in the TLB after each write to CR3. */
std::vector<bool> missesAfter(const Machine &machine, const std::vector<std::uint64_t> &bits) {
    Bench bench(machine);
    std::vector<bool> missed;
    for (const std::uint64_t each : bits) {
        const std::uint64_t before = bench.counter("dtlb_misses");
        bench.simulation.writeCr3(0, PageTable | each);
        bench.run({0x0f, 0xae, 0xe8}); // lfence, so that the last walk is over
        bench.run(LoadRdxRsi, Data);
        missed.push_back(bench.counter("dtlb_misses") != before);
    }
    return missed;
}

TEST(Mitigations, ATagKeepsItsEntriesUntilItIsFlushed) {
    const std::vector<std::uint64_t> writes{1, 2 | Keep, 1 | Keep, 2, 1 | Keep, 1};
    EXPECT_EQ(missesAfter(slowMachine(), writes),
              std::vector<bool>({true, true, false, true, false, true}));
    EXPECT_EQ(missesAfter({}, writes), std::vector<bool>(writes.size(), true));
}

TEST(Mitigations, InvalidatingAPageActsUnderEveryTag) {
    Bench bench(slowMachine());
    bench.run(LoadRdxRsi, Data);
    bench.simulation.writeCr3(0, PageTable | 1 | Keep);
    bench.simulation.frontEnd(0).invalidatePage(Data);
    bench.simulation.writeCr3(0, PageTable | Keep);
    EXPECT_FALSE(bench.simulation.frontEnd(0).hasCached(Data));
}

/** Of a trained indirect jump, in its next run after that write. */
std::uint64_t mispredictsAfter(bool enhanced, std::uint32_t msr, std::uint64_t value) {
    Machine machine;
    machine.mitigations.enhancedIbrs = enhanced;
    Bench bench(machine);
    const auto jump = [&] {
        bench.pc = Code;
        bench.run({0xff, 0xe0}, 0, Code + 64);
    };
    for (int round = 0; round < 100; ++round) {
        jump();
    }
    const std::uint64_t before = bench.counter("branch_mispredicts");
    writeMsr(bench, msr, value);
    jump();
    jump();
    return bench.counter("branch_mispredicts") - before;
}

TEST(Mitigations, IbpbForgetsTargetsAndTheFirstIbrsPredictsNone) {
    EXPECT_EQ(mispredictsAfter(false, SpecCtrl, 0), 0U);
    EXPECT_EQ(mispredictsAfter(false, PredCmd, Ibpb), 1U);
    EXPECT_EQ(mispredictsAfter(false, SpecCtrl, Ibrs), 2U);
    EXPECT_EQ(mispredictsAfter(true, SpecCtrl, Ibrs), 0U);
}

TEST(Mitigations, UnderSsbdNoLoadPassesAStore) {
    const auto violations = [](std::uint64_t control) {
        Bench bench;
        bench.run(LoadRdxRsi, Data);
        writeMsr(bench, SpecCtrl, control);
        bench.run(ChaseRax, Data + 0x4000);
        bench.run({0x48, 0x89, 0x18}, Data); // mov %rbx, (%rax)
        bench.run(LoadRdxRsi, Data);
        return bench.counter("order_violations");
    };
    EXPECT_EQ(violations(0), 1U);
    EXPECT_EQ(violations(Ssbd), 0U);
}

} // namespace
} // namespace perspective::model::test
