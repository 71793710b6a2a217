// SPDX-License-Identifier: BSD-3-Clause
// The time that a guest reads.
#include <gtest/gtest.h>

#include "qemu-ext/core/guest_clock.hh"

namespace perspective::model {
namespace {

TEST(GuestClock, StartsAtQemusCountAndThenFollowsTheModel) {
    GuestClock clock;
    clock.advance(40, 10, true);
    EXPECT_EQ(clock.read(1000, false), 1000);
    clock.advance(340, 110, true);
    EXPECT_EQ(clock.read(1100, false), 1300);
}

TEST(GuestClock, ASleepLastsAsLongAsQemuSays) {
    GuestClock clock;
    clock.read(1000, false);
    clock.advance(30, 10, true);
    EXPECT_EQ(clock.read(6000, true), 6030);
}

TEST(GuestClock, ACoreThatIsBehindReadsNoEarlierTime) {
    GuestClock clock;
    clock.read(0, false);
    clock.advance(500, 100, true);
    clock.advance(200, 200, true);
    EXPECT_EQ(clock.read(200, false), 500);
    clock.advance(600, 300, true);
    EXPECT_EQ(clock.read(300, false), 600);
}

TEST(GuestClock, ASkipGoesAtThePaceOfTheWindowBeforeIt) {
    GuestClock clock;
    clock.read(0, false);
    clock.advance(3'000'000, 1'000'000, true);
    clock.advance(3'000'000, 2'000'000, false);
    EXPECT_NEAR(clock.read(0, false), 6'000'000, 10);
    clock.advance(4'000'000, 3'000'000, true);
    clock.advance(4'000'000, 5'000'000, false);
    EXPECT_NEAR(clock.read(0, false), 9'000'000, 10);
}

} // namespace
} // namespace perspective::model
