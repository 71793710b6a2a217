// SPDX-License-Identifier: BSD-3-Clause
// Which instructions each scheme covers, and the settings that are refused.
#include <set>
#include <stdexcept>
#include <string>

#include <gtest/gtest.h>

#include "tests/hw/machine.hh"

namespace perspective::test {
namespace {

using Kind = Transmitter::Kind;

TEST(Schemes, UnsafeAndBookkeepingCoverNothing) {
    Tables tables;
    for (const char *name : {"unsafe", "bookkeeping"}) {
        Core core(tables, settingsFor(name));
        EXPECT_FALSE(core.guard.covers(Kind::Load, true));
        EXPECT_FALSE(core.guard.decide(load(Text, DirectMap)).mustWait());
    }
}

TEST(Schemes, FenceHoldsWhatIsInsideBothViewsAndAsksNeither) {
    Tables tables;
    tables.setCode(1, Text, true);
    tables.setPage(1, DirectMap, true);
    Core core(tables, settingsFor("fence"));
    EXPECT_EQ(core.whenWarm(load(Text, DirectMap)), &Counters::holdsFence);
    EXPECT_EQ(core.guard.counters().refillReads, 0U);
}

TEST(Schemes, KernelLoadsAreCoveredByDefaultAndSettingsAddTheRest) {
    Tables tables;
    Settings settings = settingsFor("fence");
    const Core usual(tables, settings);
    EXPECT_TRUE(usual.guard.covers(Kind::Load, true));
    EXPECT_FALSE(usual.guard.covers(Kind::Store, true));
    EXPECT_FALSE(usual.guard.covers(Kind::Load, false));

    settings.transmitters = parseTransmitters("memory");
    settings.scope = parseScope("all");
    EXPECT_TRUE(Core(tables, settings).guard.covers(Kind::Store, false));
}

TEST(Schemes, ViewsApplyOnlyInTheKernel) {
    Tables tables;
    Core core(tables, settingsFor("perspective"));
    EXPECT_FALSE(core.guard.decide({Kind::Load, false, Text, DirectMap, 8}).mustWait());
}

TEST(Schemes, DomHoldsOnlyWhatMissesInTheL1) {
    Tables tables;
    Core core(tables, settingsFor("dom"));
    Transmitter access = load(Text, DirectMap);
    EXPECT_EQ(core.execute(access), &Counters::holdsL1Miss);
    access.hitsL1 = true;
    EXPECT_EQ(core.execute(access), nullptr);
    EXPECT_FALSE(core.guard.covers(Kind::Branch, true));
}

TEST(Schemes, SttHoldsTaintedAccessesAndBranchesUntilTheyAreUntainted) {
    Tables tables;
    Core core(tables, settingsFor("stt"));
    Transmitter transmitter = load(Text, DirectMap);
    EXPECT_EQ(core.execute(transmitter), nullptr);
    transmitter.tainted = true;
    EXPECT_EQ(core.execute(transmitter), &Counters::holdsTainted);
    EXPECT_TRUE(core.guard.decide(transmitter).untilUntainted);
    transmitter.kind = Kind::Branch;
    EXPECT_TRUE(core.guard.covers(Kind::Branch, true));
    EXPECT_EQ(core.execute(transmitter), &Counters::holdsTaintedBranch);
}

TEST(Settings, ImpossibleHardwareIsRefused) {
    Tables tables;
    const auto refused = [&](auto change) {
        Settings settings;
        change(settings);
        EXPECT_THROW(Core(tables, settings), std::invalid_argument);
    };
    refused([](Settings &s) { s.scheme = "fnece"; });
    refused([](Settings &s) { s.isvCache.ways = 0; });
    refused([](Settings &s) { s.dsvCache.entries = 96; });
    refused([](Settings &s) { s.isvEntryReach = 48; });
    refused([](Settings &s) { s.isvGranule = 128; });
    refused([](Settings &s) { s.dsvEntryPages = 128; });
    refused([](Settings &s) { s.refillSlots = 0; });
    EXPECT_THROW(parseThreatModel("meltdown"), std::invalid_argument);
}

TEST(Settings, AnEntryCountsValidIdTagDataAndReplacementBits) {
    const Settings settings;
    EXPECT_EQ(settings.isvEntryBits(), 1 + 12 + (30 - 6 - 5) + 64 + 2);
    EXPECT_EQ(settings.dsvEntryBits(), 1 + 12 + (35 - 5) + 1 + 2);
}

TEST(Counters, EachHasOneRowWithANameOfItsOwn) {
    Counters counters;
    std::set<std::string> names;
    for (const CounterInfo &info : CounterTable) {
        ASSERT_NE(info.field, nullptr);
        EXPECT_EQ(++(counters.*info.field), 1U) << info.name;
        EXPECT_TRUE(names.insert(info.name).second) << info.name;
    }
}

} // namespace
} // namespace perspective::test
