// SPDX-License-Identifier: BSD-3-Clause
// How the time of two cores adds up.
#include <gtest/gtest.h>

#include "qemu-ext/core/timeline.hh"
#include "qemu-ext/guest/apic.hh"

namespace perspective::model {
namespace {

TEST(Timeline, WorkThatIsHandedBackAndForthAddsUp) {
    Timeline timeline(2);
    timeline.call(1, 0, {100, 0});
    timeline.wake(1, {100, 0});
    timeline.call(0, 1, {100, 70});
    timeline.wake(0, {100, 70});
    EXPECT_EQ(timeline.now(0, {105, 70}), 175);
}

TEST(Timeline, WorkAfterTheCallOverlapsHoweverLateQemuRunsTheOtherCore) {
    Timeline timeline(2);
    timeline.call(1, 0, {10, 0});
    timeline.call(1, 0, {90, 0});
    timeline.wake(1, {100, 0});
    EXPECT_EQ(timeline.now(1, {100, 70}), 80);
    timeline.call(0, 1, {100, 70});
    timeline.wake(0, {100, 70});
    EXPECT_EQ(timeline.now(0, {100, 70}), 100);
}

TEST(Timeline, ATimerWakesACoreAtThePresent) {
    Timeline timeline(2);
    timeline.wake(1, {100, 0});
    EXPECT_EQ(timeline.now(1, {100, 5}), 105);
    EXPECT_EQ(timeline.now(0, {100, 5}), 100);
}

TEST(Timeline, NoLeadFromBeforeARegionCountsInIt) {
    Timeline timeline(2);
    timeline.startTogether(100, {100, 900});
    timeline.call(0, 1, {100, 930});
    timeline.wake(0, {100, 930});
    EXPECT_EQ(timeline.now(0, {100, 930}), 130);
}

TEST(InterruptCommand, NamesTheCoresThatItCalls) {
    InterruptCommand command;
    EXPECT_EQ(command.write(InterruptCommand::High, 3 << 24), 0U);
    EXPECT_EQ(command.write(InterruptCommand::Low, 0x8fd), 0b0011U);
    EXPECT_EQ(command.write(InterruptCommand::Low, 0x0fd), 0b1000U);
    EXPECT_EQ(command.write(InterruptCommand::Low, 0x400fd), 0U);
    EXPECT_EQ(command.write(InterruptCommand::Low, 0xc00fd), UINT32_MAX);
    EXPECT_EQ(command.write(0x1300, 0x8fd), 0U);
}

} // namespace
} // namespace perspective::model
