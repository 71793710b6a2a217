// SPDX-License-Identifier: BSD-3-Clause
// A load against its visibility point, to the cycle.
#include <memory>
#include <vector>

#include <gtest/gtest.h>

#include "qemu-ext/core/pipeline.hh"

namespace perspective::model {
namespace {

constexpr std::uint64_t Kernel = 0xffffffff81000000;
constexpr unsigned BranchReady = 20;

struct Outcome {
    Cycle end;
    std::uint64_t holds;
    std::uint64_t cyclesHeld;
};

/** A branch whose operand takes BranchReady cycles, and after it an access whose address takes
 * `ready`. */
Outcome race(const Settings &settings, std::uint8_t ready, Uop::Kind kind = Uop::Kind::Load,
             std::uint64_t pc = Kernel) {
    const std::array<Uop, 4> uops{{
        {pc, Uop::Kind::Compute, 0, BranchReady, 8, {}, {Flags, NoResult}},
        {pc, Uop::Kind::Compute, 0, ready, 8, {}, {Scratch, NoResult}},
        {pc, Uop::Kind::Branch, 0, 1, 8, {Flags}},
        {pc, kind, 0, 1, 8, {Scratch}},
    }};
    std::array<Step, 4> steps;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        steps.at(i).uop = &uops.at(i);
    }
    steps.back().address = Kernel;
    steps.back().accessCycles = 50;

    const GuestRam ram(nullptr, 0);
    const auto pipeline = std::make_unique<Pipeline>(Machine{}, Defence{settings}, ram);
    pipeline->run(steps.begin(), steps.end());
    const Counters &counters = pipeline->guard().counters();
    return {pipeline->now(), counters.holdsFence, counters.cyclesHeld};
}

Settings scheme(const char *name) {
    Settings settings;
    settings.scheme = name;
    return settings;
}

TEST(Holding, ALoadOneCycleBeforeItsVisibilityPointIsHeld) {
    const Outcome held = race(scheme("fence"), BranchReady - 1);
    EXPECT_EQ(held.holds, 1U);
    EXPECT_EQ(held.end, race(scheme("unsafe"), BranchReady - 1).end + 1 + delay::Reissue);
}

TEST(Holding, ALoadOnItsVisibilityPointIsNot) {
    const Outcome onTime = race(scheme("fence"), BranchReady);
    EXPECT_EQ(onTime.holds, 0U);
    EXPECT_EQ(onTime.end, race(scheme("unsafe"), BranchReady).end);
}

TEST(Holding, ItIsReleasedAtThatPointHoweverEarlyItWas) {
    const Outcome early = race(scheme("fence"), 1);
    const Outcome late = race(scheme("fence"), BranchReady - 1);
    EXPECT_EQ(early.end, late.end);
    EXPECT_EQ(early.cyclesHeld - late.cyclesHeld, BranchReady - 2);
}

TEST(Holding, FuturisticWaitsForTheCommitOfAllThatIsOlder) {
    Settings futuristic = scheme("fence");
    futuristic.threatModel = ThreatModel::Futuristic;
    EXPECT_EQ(race(futuristic, BranchReady).holds, 1U);
    EXPECT_GT(race(futuristic, 1).end, race(scheme("fence"), 1).end);
}

TEST(Holding, StoresAndUserCodeAreHeldOnlyIfAskedFor) {
    Settings settings = scheme("fence");
    EXPECT_EQ(race(settings, 1, Uop::Kind::Store).holds, 0U);
    EXPECT_EQ(race(settings, 1, Uop::Kind::Load, 0x400000).holds, 0U);
    settings.transmitters = Transmitters::Memory;
    settings.scope = Scope::All;
    EXPECT_EQ(race(settings, 1, Uop::Kind::Store, 0x400000).holds, 1U);
}

/** A store whose address takes BranchReady cycles, and then these accesses, ready at once. */
Counters afterASlowStore(ThreatModel model, const std::vector<Uop::Kind> &accesses) {
    std::vector<Uop> uops{
        {Kernel, Uop::Kind::Compute, 0, BranchReady, 8, {}, {Scratch, NoResult}},
        {Kernel, Uop::Kind::Store, 0, 1, 8, {Scratch}},
    };
    for (const Uop::Kind kind : accesses) {
        uops.push_back({Kernel, kind});
    }
    std::vector<Step> steps;
    steps.reserve(uops.size());
    for (const Uop &uop : uops) {
        steps.push_back({&uop, Kernel + 64 * steps.size()});
    }
    Settings settings = scheme("fence");
    settings.threatModel = model;
    settings.transmitters = Transmitters::Memory;
    const GuestRam ram(nullptr, 0);
    const auto pipeline = std::make_unique<Pipeline>(Machine{}, Defence{settings}, ram);
    pipeline->run(steps.data(), steps.data() + steps.size());
    return pipeline->guard().counters();
}

TEST(Holding, UnderBypassALoadWaitsForAnOlderStoresAddress) {
    const Counters held = afterASlowStore(ThreatModel::Bypass, {Uop::Kind::Load});
    EXPECT_EQ(held.holdsFence, 1U);
    EXPECT_EQ(held.cyclesHeld, BranchReady + 1);
    EXPECT_EQ(afterASlowStore(ThreatModel::Spectre, {Uop::Kind::Load}).holdsFence, 0U);
}

TEST(Holding, AndAStoreDoesOnlyBehindSuchALoad) {
    using Kind = Uop::Kind;
    EXPECT_EQ(afterASlowStore(ThreatModel::Bypass, {Kind::Store}).holdsFence, 0U);
    EXPECT_EQ(afterASlowStore(ThreatModel::Bypass, {Kind::Load, Kind::Store}).holdsFence, 2U);
}

/** A slow branch, a load behind it, and then `user` of what was loaded, or of something else. */
Counters afterASpeculativeLoad(const char *name, Uop::Kind user, std::uint8_t operand,
                               std::uint8_t events = 0) {
    const std::array<Uop, 4> uops{{
        {Kernel, Uop::Kind::Compute, 0, BranchReady, 8, {}, {Flags, NoResult}},
        {Kernel, Uop::Kind::Branch, 0, 1, 8, {Flags}},
        {Kernel, Uop::Kind::Load, 0, 1, 8, {}, {Loaded, NoResult}},
        {Kernel, user, 0, 1, 8, {operand}},
    }};
    std::array<Step, 4> steps;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        steps.at(i) = {&uops.at(i), Kernel, 1, 0, 0, 2};
    }
    steps.back().events = events;
    const GuestRam ram(nullptr, 0);
    const auto pipeline = std::make_unique<Pipeline>(Machine{}, Defence{scheme(name)}, ram);
    pipeline->run(steps.begin(), steps.end());
    return pipeline->guard().counters();
}

TEST(Holding, SttHoldsWhatDependsOnASpeculativeLoadAndNotThatLoad) {
    EXPECT_EQ(afterASpeculativeLoad("stt", Uop::Kind::Load, Loaded).holdsTainted, 1U);
    EXPECT_EQ(afterASpeculativeLoad("stt", Uop::Kind::Branch, Loaded).holdsTaintedBranch, 1U);
    EXPECT_EQ(afterASpeculativeLoad("stt", Uop::Kind::Load, Scratch).cyclesHeld, 0U);
    EXPECT_EQ(afterASpeculativeLoad("stt", Uop::Kind::Branch, Scratch).cyclesHeld, 0U);
}

TEST(Holding, DomHoldsAMissAndNoHit) {
    EXPECT_EQ(afterASpeculativeLoad("dom", Uop::Kind::Load, Loaded).holdsL1Miss, 0U);
    EXPECT_EQ(afterASpeculativeLoad("dom", Uop::Kind::Load, Loaded, Step::Missed).holdsL1Miss, 1U);
}

} // namespace
} // namespace perspective::model
