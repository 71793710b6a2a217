// SPDX-License-Identifier: BSD-3-Clause
#include <gtest/gtest.h>

#include "qemu-ext/memory/miss_path.hh"
#include "qemu-ext/memory/page_walker.hh"

namespace perspective::model {
namespace {

TEST(MissPath, LinesThatAreReadyTogetherArriveOneAfterAnother) {
    MissPath path;
    for (Cycle line = 0; line < 40; ++line) {
        EXPECT_EQ(path.transfer(1000), 1000 + line * LineTransferCycles);
    }
}

TEST(MissPath, ALineTakesAnEarlierGapOnlyIfItFits) {
    MissPath path;
    path.transfer(30);
    EXPECT_EQ(path.transfer(26), 35U);
    EXPECT_EQ(path.transfer(25), 25U);
}

TEST(PageWalker, EachAccessToAPageThatIsBeingWalkedWalksItAgain) {
    PageWalker walker{Machine{}};
    const Page page{0x5000, false};
    EXPECT_EQ(walker.translate(page, 100, 20), 120U);
    EXPECT_EQ(walker.translate({0x5ff8, false}, 101, 0), 128U);
    EXPECT_EQ(walker.translate({0x6000, false}, 102, 0), 0U);
    EXPECT_EQ(walker.translate(page, 120, 0), 0U);
    EXPECT_EQ(walker.repeatedWalks(), 1U);
}

} // namespace
} // namespace perspective::model
