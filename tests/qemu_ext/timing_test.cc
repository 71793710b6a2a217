// SPDX-License-Identifier: BSD-3-Clause
// Directed tests of the whole model, from machine code to cycles.
#include <gtest/gtest.h>

#include "tests/qemu_ext/bench.hh"

namespace perspective::model::test {
namespace {

constexpr Cycle L1 = 3; // from a load's issue to its dependant's
constexpr Cycle L2 = L1 + 8;
constexpr Cycle Dram = L2 + 100;

Cycle repeated(const Bytes &instruction, unsigned count, const Machine &machine = {}) {
    Bench bench(machine);
    return bench.timeWarm([&] {
        for (unsigned i = 0; i < count; ++i) {
            bench.run(instruction, Data);
        }
    });
}

TEST(Timing, ADependentChainTakesACycleALink) {
    EXPECT_EQ(repeated(AddRaxRbx, 300) - repeated(AddRaxRbx, 100), 200U);
}

TEST(Timing, IndependentOperationsAreLimitedByTheWidth) {
    Machine narrow;
    narrow.width = 2;
    EXPECT_LT(repeated(LeaRcxRbx, 640) - repeated(LeaRcxRbx, 320), 320U / 4);
    // Fetch also loses a little at each new line.
    EXPECT_NEAR(repeated(LeaRcxRbx, 640, narrow) - repeated(LeaRcxRbx, 320, narrow), 170, 12);
}

TEST(Timing, AChainOfLoadsPaysEachLevelsLatency) {
    Bench bench;
    const auto chase = [&](std::uint64_t address) {
        return bench.time([&] { bench.run(ChaseRax, address); });
    };
    chase(Data + 64); // for the TLBs and the code
    const Cycle fromDram = chase(Data);
    const Cycle fromL1 = chase(Data);
    for (std::uint64_t way = 1; way <= 8; ++way) {
        chase(Data + way * 4096); // the same set of the L1
    }
    EXPECT_EQ(chase(Data) - fromL1, L2 - L1);
    EXPECT_EQ(fromDram - fromL1, Dram - L1);
    EXPECT_EQ(repeated(ChaseRax, 30) - repeated(ChaseRax, 10), 20 * L1);
}

TEST(Timing, OnlyAWrittenLineIsWrittenBack) {
    const auto writebacksAfter = [](const Bytes &access) {
        Machine machine;
        machine.l2 = {32, 16, 8}; // so that lines a page apart share one of its sets too
        Bench bench(machine);
        bench.run(access, Data + 64);
        const std::uint64_t before = bench.counter("l1d_misses");
        for (std::uint64_t page = 1; page <= 20; ++page) {
            bench.run(LoadRdxRsi, Data + 64 + page * 4096);
        }
        EXPECT_EQ(bench.counter("l1d_misses") - before, 20U);
        return std::pair(bench.counter("l1d_writebacks"), bench.counter("l2_writebacks"));
    };
    EXPECT_EQ(writebacksAfter(LoadRdxRsi), std::pair(0UL, 0UL));
    EXPECT_EQ(writebacksAfter(StoreRbxRsi), std::pair(1UL, 1UL));
}

TEST(Timing, TheCpiStackChargesMissesToMemoryAndLeavesNoCycleOut) {
    Bench bench;
    for (std::uint64_t page = 0; page < 50; ++page) {
        bench.run(ChaseRax, Data + page * 4096);
    }
    std::uint64_t sum = 0;
    for (const char *part : CpiStack::Names) {
        sum += bench.counter(part);
    }
    EXPECT_EQ(sum, bench.counter("busy_cycles"));
    EXPECT_GT(bench.counter("stack_memory"), 45 * Dram);
    EXPECT_EQ(bench.counter("stack_held"), 0U);
}

TEST(StoreSets, ALoadAPageAwayInTheCodeWaitsOnlyInASmallTable) {
    const auto waitOfStranger = [](unsigned entries) {
        StoreSets sets(entries);
        sets.learn(Code, Code + 64);
        sets.storeIssued(Code, 100);
        EXPECT_EQ(sets.notBefore(Code + 64), 101U);
        return sets.notBefore(Code + 64 + 4096);
    };
    EXPECT_EQ(waitOfStranger(1024), 101U);
    EXPECT_EQ(waitOfStranger(Machine{}.storeSetEntries), 0U);
}

TEST(Timing, AnotherCoresStoreTakesTheLineAway) {
    Bench bench;
    const auto load = [&] { bench.run(ChaseRax, Data); };
    const Cycle hit = bench.timeWarm(load);
    bench.run(LoadRdxRsi, Data, 0, 1);
    EXPECT_EQ(bench.time(load), hit);
    bench.run(StoreRbxRsi, Data, 0, 1);
    EXPECT_GT(bench.time(load), hit + (L2 - L1));
}

TEST(Timing, AStreamIsPrefetched) {
    const auto stream = [](bool prefetch) {
        Machine machine;
        machine.prefetch = prefetch;
        Bench bench(machine);
        return bench.time([&] {
            for (std::uint64_t line = 0; line < 60; ++line) {
                bench.run(StoreRbxRsi, Data + 64 * line);
            }
        });
    };
    EXPECT_LT(stream(true), stream(false) * 2 / 3);
}

TEST(Timing, StoresLeaveOneAtATime) {
    EXPECT_EQ(repeated(StoreRbxRsi, 300) - repeated(StoreRbxRsi, 200), 100U * 2);
}

TEST(Timing, AMispredictCostsTheWayFromIssueBackToDispatch) {
    Bench bench;
    const auto branch = [&](bool taken) {
        return [&bench, taken] {
            bench.run(JumpIfZero, 0, bench.pc + (taken ? 6 : 2));
            bench.run(LeaRcxRbx);
        };
    };
    const Cycle predicted = bench.timeWarm(branch(false));
    EXPECT_EQ(bench.counter("branch_mispredicts"), 0U);
    EXPECT_EQ(bench.time(branch(true)) - predicted, delay::Redirect + delay::FetchToDispatch);
    EXPECT_EQ(bench.counter("branch_mispredicts"), 1U);
}

TEST(Timing, ALoopWithAFixedCountIsLearnt) {
    Bench bench;
    const auto loop = [&] {
        for (unsigned trip = 1; trip <= 20; ++trip) {
            bench.run({0x75, 0xfe}, 0, trip < 20 ? bench.pc : bench.pc + 2);
        }
    };
    for (int round = 0; round < 50; ++round) {
        bench.time(loop);
    }
    const std::uint64_t before = bench.counter("branch_mispredicts");
    bench.timeWarm(loop);
    EXPECT_EQ(bench.counter("branch_mispredicts"), before);
    EXPECT_GT(before, 0U);
}

TEST(Timing, ReturnsAreMispredictedOnlyBeyondTheStacksDepth) {
    const auto mispredicts = [](unsigned depth) {
        Bench bench;
        for (unsigned level = 0; level < depth; ++level) {
            bench.run({0xe8, 0x1b, 0, 0, 0}, Data, bench.pc + 32); // call .+32
        }
        for (std::uint64_t level = depth; level-- > 0;) {
            bench.run({0xc3}, Data, Code + 32 * level + 5);
        }
        return bench.counter("branch_mispredicts");
    };
    EXPECT_EQ(mispredicts(16), 0U);
    EXPECT_EQ(mispredicts(19), 3U);
}

TEST(Timing, TwoMissesOverlapOnlyIfBothFitInTheRob) {
    const auto apart = [](unsigned between) {
        Bench bench;
        std::uint64_t fresh = Data;
        return bench.timeWarm([&] {
            bench.run(LoadRdxRsi, fresh += 8192);
            for (unsigned i = 0; i < between; ++i) {
                bench.run(LeaRcxRbx);
            }
            bench.run(LoadRdxRsi, fresh += 8192);
        });
    };
    EXPECT_LT(apart(190), Dram + 60);
    EXPECT_GT(apart(191), 2 * Dram);
}

TEST(Timing, ALoadThatPassesAStoreIsSquashedOnceAndThenWaits) {
    Bench bench;
    bench.timeWarm([&] {
        bench.run(ChaseRax, Data + 64);
        bench.run({0x48, 0x89, 0x18}, Data); // mov %rbx, (%rax)
        bench.run(LoadRdxRsi, Data);
    });
    EXPECT_EQ(bench.counter("order_violations"), 1U);
}

} // namespace
} // namespace perspective::model::test
