// SPDX-License-Identifier: BSD-3-Clause
// The `perspective` scheme, rule by rule.
#include <gtest/gtest.h>

#include "tests/hw/machine.hh"

namespace perspective::test {
namespace {

constexpr Cause Passes = nullptr;
constexpr VirtAddr Trusted = Text + 0x1234;
constexpr VirtAddr Owned = DirectMap + 0x5000;

class Views : public testing::Test {
  protected:
    Views() {
        tables.setCode(1, Trusted, true);
        tables.setPage(1, Owned, true);
    }

    Tables tables;
    Settings settings = settingsFor("perspective");
    Core core{tables, settings};
    Counters &counters = core.guard.counters();
    ViewUnit &views = core.guard.views();
    const Transmitter good = load(Trusted, Owned);
};

TEST_F(Views, PassesOnlyOnceBothCachesHaveBeenRefilled) {
    const Decision first = core.guard.decide(good);
    EXPECT_EQ(first.cause, &Counters::holdsIsvMiss);
    EXPECT_FALSE(views.refilling());

    core.guard.reachedVisibility(first, 7);
    EXPECT_TRUE(core.deliver()); // the ISV bits
    EXPECT_TRUE(core.deliver()); // the root entry
    EXPECT_TRUE(core.deliver()); // the middle entry
    EXPECT_EQ(core.guard.decide(good).cause, &Counters::holdsDsvMiss);
    EXPECT_TRUE(core.deliver()); // the leaf
    EXPECT_EQ(core.guard.decide(good).cause, Passes);

    EXPECT_FALSE(views.refilling());
    EXPECT_EQ(counters.holdsIsvMiss, 1U);
    EXPECT_EQ(counters.cyclesHeld, 7U);
    EXPECT_EQ(counters.dsvmtWalks, 1U);
    EXPECT_EQ(counters.refillReads, 4U);
}

TEST_F(Views, TheIsvIsExactToTheByte) {
    EXPECT_EQ(core.whenWarm(good), Passes);
    EXPECT_EQ(core.execute(load(Trusted + 1, Owned)), &Counters::holdsIsvOutside);
    EXPECT_EQ(core.execute(load(Text + 0x1233, Owned)), &Counters::holdsIsvOutside);
}

TEST_F(Views, CodeOutsideTheKernelsTextIsInNoIsv) {
    tables.setCode(2, Text, true); // the bit after view 1's last
    EXPECT_EQ(core.whenWarm(load(Text + TextSize, Owned)), &Counters::holdsIsvOutside);
    EXPECT_EQ(core.whenWarm(load(VirtAddr{0x400000}, Owned)), &Counters::holdsIsvOutside);
    EXPECT_EQ(counters.isvRefills, 0U);
}

TEST_F(Views, ASplitAccessNeedsBothOfItsPages) {
    EXPECT_EQ(core.whenWarm(load(Trusted, Owned + (Page - 8))), Passes);
    EXPECT_EQ(core.whenWarm(load(Trusted, Owned + (Page - 7))), &Counters::holdsDsvOutside);
    EXPECT_EQ(core.whenWarm(load(Trusted, DirectMap + 0x4fff)), &Counters::holdsDsvOutside);
}

TEST_F(Views, UserAddressesAreInsideButNotForTheEmptyView) {
    const Transmitter fromUser = load(Trusted, VirtAddr{0x7fff00001000});
    EXPECT_EQ(core.whenWarm(fromUser), Passes);
    core.switchTo(PERSPECTIVE_EMPTY_VIEW);
    EXPECT_EQ(core.whenWarm(fromUser), &Counters::holdsNoView);
}

TEST_F(Views, TheLocalPageIsInsideOnlyOnItsCoreAndForAViewThatHasIt) {
    constexpr VirtAddr Local = DirectMap + 0x9000;
    const std::uint64_t withLocal = Tables::roots(1) | 1 | PERSPECTIVE_VIEW_HAS_LOCAL;
    views.writeRegister(MSR_PERSPECTIVE_LOCAL, Local.value);
    EXPECT_EQ(core.whenWarm(load(Trusted, Local)), &Counters::holdsDsvOutside);

    views.writeRegister(MSR_PERSPECTIVE_VIEW, withLocal);
    EXPECT_EQ(core.whenWarm(good), Passes);
    EXPECT_EQ(core.whenWarm(load(Trusted, Local + (Page - 8))), Passes);
    EXPECT_EQ(core.whenWarm(load(Trusted, Local + (Page - 7))), &Counters::holdsDsvOutside);
    EXPECT_EQ(core.whenWarm(load(Trusted + 1, Local)), &Counters::holdsIsvOutside);

    Core other{tables, settings};
    other.guard.views().writeRegister(MSR_PERSPECTIVE_LOCAL, (Local + Page).value);
    other.guard.views().writeRegister(MSR_PERSPECTIVE_VIEW, withLocal);
    EXPECT_EQ(other.whenWarm(load(Trusted, Local)), &Counters::holdsDsvOutside);
}

TEST_F(Views, ANonCanonicalAliasOfAnOwnedPageIsOutside) {
    ASSERT_EQ(core.whenWarm(good), Passes);
    const VirtAddr alias{Owned.value & ~(1ULL << 60)};
    EXPECT_EQ(core.whenWarm(load(Trusted, alias)), &Counters::holdsDsvOutside);
}

TEST_F(Views, AWalkEndsAtTheFirstEntryThatDecides) {
    core.execute(good);
    const auto readsFor = [&](VirtAddr address, Cause expected) {
        const std::uint64_t before = counters.refillReads;
        EXPECT_EQ(core.whenWarm(load(Trusted, address)), expected);
        return counters.refillReads - before;
    };
    tables.grantGigabyte(1, DirectMap + 5 * WindowSize);
    tables.grantTwoMegabytes(1, DirectMap + (4 << 20));
    EXPECT_EQ(readsFor(DirectMap + 5 * WindowSize + 0x3ffff000, Passes), 1U);
    EXPECT_EQ(readsFor(DirectMap + (1 << 30), &Counters::holdsDsvOutside), 1U);
    EXPECT_EQ(readsFor(DirectMap + (5 << 20), Passes), 2U);
    EXPECT_EQ(readsFor(DirectMap + (6 << 20), &Counters::holdsDsvOutside), 2U);
    EXPECT_EQ(readsFor(Owned + Page, &Counters::holdsDsvOutside), 3U);
    EXPECT_EQ(readsFor(DirectMap + 6 * WindowSize, &Counters::holdsDsvOutside), 0U);
}

TEST_F(Views, ASwitchFlushesNothingAndSharesNothing) {
    ASSERT_EQ(core.whenWarm(good), Passes);
    core.switchTo(2);
    EXPECT_EQ(core.execute(good), &Counters::holdsIsvMiss);
    EXPECT_EQ(core.execute(good), &Counters::holdsIsvOutside);
    core.switchTo(1);
    EXPECT_EQ(core.execute(good), Passes);
}

TEST_F(Views, ARevokedPagePassesUntilItIsInvalidated) {
    ASSERT_EQ(core.whenWarm(good), Passes);
    tables.setPage(1, Owned, false);
    views.invalidate(invalidatePages(2, Owned));
    views.invalidate(invalidatePages(1, DirectMap + 0x1000, 4));
    views.invalidate(1 | PERSPECTIVE_INV_ALL_ISV);
    EXPECT_EQ(core.whenWarm(good), Passes);
    views.invalidate(invalidatePages(1, DirectMap + 0x1000, 5));
    EXPECT_EQ(core.execute(good), &Counters::holdsDsvMiss);
    EXPECT_EQ(core.execute(good), &Counters::holdsDsvOutside);
}

TEST_F(Views, AnInvalidationCancelsARefillThatHasReadTheOldBit) {
    core.guard.reachedVisibility(core.guard.decide(good), 1);
    for (int read = 0; read < 3; ++read) {
        core.deliver();
    }
    tables.setPage(1, Owned, false);
    views.invalidate(invalidatePages(1, Owned));
    EXPECT_EQ(core.deliverAll(), 1U);
    EXPECT_EQ(core.guard.decide(good).cause, &Counters::holdsDsvMiss);
    EXPECT_EQ(counters.refillsCancelled, 1U);
}

TEST_F(Views, AnInstructionThatWasNeverSpeculativeRefillsButIsNoHold) {
    core.guard.reachedVisibility(core.guard.decide(good), 0);
    core.deliverAll();
    EXPECT_EQ(counters.holdsIsvMiss, 0U);
    EXPECT_EQ(counters.isvMisses, 1U);
    EXPECT_EQ(core.execute(good), Passes);
}

TEST_F(Views, MissesShareARefillAndAreDroppedWithoutASlot) {
    core.execute(good);
    for (unsigned page = 1; page <= settings.refillSlots + 1; ++page) {
        const Decision decision = core.guard.decide(load(Trusted, Owned + page * Page));
        core.guard.reachedVisibility(decision, 1);
        core.guard.reachedVisibility(decision, 1);
    }
    EXPECT_EQ(counters.dsvmtWalks, 1 + settings.refillSlots);
    EXPECT_EQ(counters.refillsDropped, 2U);
}

TEST_F(Views, ARefillThatFaultsGrantsNothing) {
    core.guard.reachedVisibility(core.guard.decide(good), 1);
    core.deliver(true);
    core.deliverAll();
    EXPECT_EQ(core.guard.decide(good).cause, &Counters::holdsIsvMiss);
}

TEST_F(Views, AWideIsvEntryTakesAReadForEachLine) {
    settings.isvEntryReach = 4096;
    Core wide(tables, settings);
    wide.guard.reachedVisibility(wide.guard.decide(load(Text + 0x1000, VirtAddr{0})), 1);
    EXPECT_EQ(wide.deliverAll(), 8U);
    EXPECT_EQ(wide.execute(load(Trusted, VirtAddr{0})), Passes);
}

TEST_F(Views, TheSelfTestFindsEntriesThatDisagreeWithMemoryAndChangesNone) {
    const std::uint64_t view = Tables::roots(1) | 1;
    core.execute(good);
    core.switchTo(2);
    core.execute(good);
    views.writeRegister(MSR_PERSPECTIVE_SELF_TEST, view);
    EXPECT_EQ(counters.entriesTested, 2U);
    EXPECT_EQ(counters.entriesStale, 0U);

    tables.setCode(1, Trusted, false);
    tables.setPage(1, Owned, false);
    views.writeRegister(MSR_PERSPECTIVE_SELF_TEST, view);
    EXPECT_EQ(counters.entriesStale, 2U);
    core.switchTo(1);
    EXPECT_EQ(core.guard.decide(good).cause, Passes);
}

TEST_F(Views, IdealCachesNeverMissAndStillEnforce) {
    settings.idealCaches = true;
    Core ideal(tables, settings);
    EXPECT_EQ(ideal.execute(good), Passes);
    EXPECT_EQ(ideal.execute(load(Trusted, Owned + Page)), &Counters::holdsDsvOutside);
    EXPECT_EQ(ideal.guard.counters().refillReads, 0U);
    EXPECT_EQ(ideal.guard.counters().dsvMisses, 0U);
}

} // namespace
} // namespace perspective::test
