// SPDX-License-Identifier: BSD-3-Clause
// Entries that cover more: coarse ISV bits, and several pages to a DSV entry.
#include <gtest/gtest.h>

#include "tests/hw/machine.hh"

namespace perspective::test {
namespace {

constexpr Cause Passes = nullptr;
constexpr unsigned Granule = 128;
constexpr VirtAddr Trusted = Text + 0x1200;
constexpr VirtAddr Owned = DirectMap + 69 * Page;

class WideEntries : public testing::Test {
  protected:
    WideEntries() {
        for (unsigned byte = 0; byte < 2 * Granule; ++byte) {
            tables.setCode(1, Trusted + byte, true);
        }
        tables.setPage(1, Owned, true);
    }

    static Settings wide() {
        Settings settings = settingsFor("perspective");
        settings.isvEntryReach = 4096;
        settings.isvGranule = Granule;
        settings.dsvEntryPages = 8;
        return settings;
    }

    Tables tables;
    Core core{tables, wide()};
};

TEST_F(WideEntries, OneUntrustedByteAnywhereKeepsItsWholeGranuleOut) {
    for (unsigned byte = 0; byte < Granule; ++byte) {
        tables.setCode(1, Trusted + byte, false);
        Core fresh(tables, wide());
        EXPECT_EQ(fresh.whenWarm(load(Trusted + (byte ^ 64), Owned)), &Counters::holdsIsvOutside);
        EXPECT_EQ(fresh.execute(load(Trusted + Granule, Owned)), Passes);
        tables.setCode(1, Trusted + byte, true);
    }
}

TEST_F(WideEntries, OneWalkServesEightPagesAndEachHasItsOwnBit) {
    tables.setPage(1, Owned + 2 * Page, true);
    EXPECT_EQ(core.whenWarm(load(Trusted, Owned)), Passes);
    for (unsigned page = 64; page < 72; ++page) {
        EXPECT_EQ(core.execute(load(Trusted, DirectMap + page * Page)),
                  page == 69 || page == 71 ? Passes : &Counters::holdsDsvOutside);
    }
    EXPECT_EQ(core.guard.counters().dsvmtWalks, 1U);
}

TEST_F(WideEntries, AnInvalidationReachesEveryEntryThatItsRunTouches) {
    const Transmitter next = load(Trusted, Owned + 3 * Page);
    tables.setPage(1, next.address, true);
    EXPECT_EQ(core.whenWarm(load(Trusted, Owned)), Passes);
    EXPECT_EQ(core.whenWarm(next), Passes);
    core.guard.views().invalidate(invalidatePages(1, Owned + 2 * Page, 2));
    EXPECT_EQ(core.guard.decide(load(Trusted, Owned)).cause, &Counters::holdsDsvMiss);
    EXPECT_EQ(core.guard.decide(next).cause, &Counters::holdsDsvMiss);
}

TEST_F(WideEntries, TheirBitsAreCounted) {
    EXPECT_EQ(wide().isvEntryBits(), 1 + 12 + (30 - 12 - 5) + 32 + 2);
    EXPECT_EQ(wide().dsvEntryBits(), 1 + 12 + (35 - 3 - 5) + 8 + 2);
}

} // namespace
} // namespace perspective::test
