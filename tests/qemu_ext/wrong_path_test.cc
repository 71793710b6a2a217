// SPDX-License-Identifier: BSD-3-Clause
// Hand-assembled wrong paths, in Unicorn. %rsi is the user's, and %rdi points at kernel data.
#include <gtest/gtest.h>

#include "qemu-ext/wrong_path/gadget_finder.hh"
#include "tests/qemu_ext/bench.hh"

namespace perspective::model::test {
namespace {

using Channels = std::vector<Channel>;

constexpr unsigned Window = 16;
constexpr std::uint64_t Image = 0xffffffff80000000;
const Bytes LoadAtIndex{0x0f, 0xb6, 0x04, 0x37};  // movzbl (%rdi,%rsi), %eax
const Bytes LoadAtSecret{0x0f, 0xb6, 0x04, 0x07}; // movzbl (%rdi,%rax), %eax
const Bytes BranchOnSecret{0x85, 0xc0, 0x74, 0x00};
const Bytes MaskIndex{0x48, 0x83, 0xfe, 0x01, 0x48, 0x19, 0xc9, 0x48, 0x21, 0xce};
const Bytes SpillAndReload{0x56, 0x31, 0xf6, 0x5e}; // push %rsi; xor %esi, %esi; pop %rsi
const Bytes Lfence{0x0f, 0xae, 0xe8};

class WrongPaths : public ::testing::Test {
  protected:
    /** The pieces follow a conditional branch that really jumped over them. */
    Channels found(const std::vector<Bytes> &pieces) {
        ram = mappedImage(2 << 20);
        auto at = std::copy(JumpIfZero.begin(), JumpIfZero.end(), ram.begin() + (Code - Image));
        for (const Bytes &piece : pieces) {
            at = std::copy(piece.begin(), piece.end(), at);
        }
        std::copy(Lfence.begin(), Lfence.end(), at);
        const Bytes before = ram;

        CpuState state{{}, 0, PageTable};
        state.general[4] = state.general[7] = Data;
        state.general[6] = index;
        RegisterLabels labels;
        labels.general[6].controlled = true;
        WrongPath path(GuestRam(ram.data(), ram.size()), Window);
        ControlledMemory memory;
        GadgetFinder finder(path, memory);
        finder.force(state, Code, Code + 100, Code + JumpIfZero.size(), labels);
        EXPECT_TRUE(ram == before) << "a wrong path wrote to the guest's memory";

        Channels channels;
        for (const auto &entry : finder.found) {
            channels.push_back(entry.first.channel);
        }
        return channels;
    }

    Bytes ram;
    std::uint64_t index = 64;
};

TEST_F(WrongPaths, EachChannelIsReported) {
    EXPECT_EQ(found({LoadAtIndex}), Channels({Channel::Mds}));
    EXPECT_EQ(found({LoadAtIndex, LoadAtSecret}), Channels({Channel::Mds, Channel::Cache}));
    EXPECT_EQ(found({LoadAtIndex, BranchOnSecret}), Channels({Channel::Mds, Channel::Port}));
    EXPECT_EQ(found({LoadAtSecret, LoadAtSecret}), Channels());
}

TEST_F(WrongPaths, AMaskOrAFenceLeavesNothing) {
    EXPECT_EQ(found({MaskIndex, LoadAtIndex, LoadAtSecret}), Channels());
    EXPECT_EQ(found({Lfence, LoadAtIndex}), Channels());
}

TEST_F(WrongPaths, ControlGoesThroughTheStackWhichIsLeftAsItWas) {
    EXPECT_EQ(found({SpillAndReload, LoadAtIndex}), Channels({Channel::Mds}));
    EXPECT_EQ(found({{0x31, 0xf6}, LoadAtIndex}), Channels());
}

TEST_F(WrongPaths, AnIndexIntoNothingStillShowsTheWholeGadget) {
    index = 1ULL << 62;
    EXPECT_EQ(found({LoadAtIndex, LoadAtSecret}), Channels({Channel::Mds, Channel::Cache}));
}

TEST_F(WrongPaths, TheWindowEndsOnTime) {
    EXPECT_EQ(found({Bytes(Window - 1, 0x90), LoadAtIndex}), Channels({Channel::Mds}));
    EXPECT_EQ(found({Bytes(Window, 0x90), LoadAtIndex}), Channels());
}

} // namespace
} // namespace perspective::model::test
