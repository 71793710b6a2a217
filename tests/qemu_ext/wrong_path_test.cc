// SPDX-License-Identifier: BSD-3-Clause
// Hand-assembled wrong paths, in Unicorn. %rsi is the user's, and %rdi points at kernel data.
#include <gtest/gtest.h>

#include "qemu-ext/wrong_path/gadget_finder.hh"
#include "tests/qemu_ext/bench.hh"

namespace perspective::model::test {
namespace {

using Channels = std::vector<Channel>;
using Verdict = std::pair<unsigned, bool>;

constexpr unsigned Window = 16;
constexpr std::uint64_t Image = 0xffffffff80000000;
const Bytes LoadAtIndex{0x0f, 0xb6, 0x04, 0x37};  // movzbl (%rdi,%rsi), %eax
const Bytes LoadAtSecret{0x0f, 0xb6, 0x04, 0x07}; // movzbl (%rdi,%rax), %eax
const Bytes BranchOnSecret{0x85, 0xc0, 0x74, 0x00};
const Bytes MaskIndex{0x48, 0x83, 0xfe, 0x01, 0x48, 0x19, 0xc9, 0x48, 0x21, 0xce};
const Bytes SpillAndReload{0x56, 0x31, 0xf6, 0x5e}; // push %rsi; xor %esi, %esi; pop %rsi
const Bytes Spread{0xc1, 0xe0, 0x06};               // shl $6, %eax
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
        FreeBits free{};
        free[6] = freeBits;
        const GuestRam guest(ram.data(), ram.size());
        WrongPath path(guest, Window);
        const CodeSet view(std::map{std::pair{Code, Code + viewBytes}});
        Aimer aimer(path, memory, guest, ram.data(), {Code, Code + 4096}, 4096);
        GadgetFinder finder(path, memory, view, &aimer);
        finder.force({state, Code, Code + 100, Code + JumpIfZero.size()}, labels, free);
        EXPECT_TRUE(ram == before) << "a wrong path or a secret was left in the guest's memory";

        Channels channels;
        for (const auto &[gadget, witness] : finder.found) {
            channels.push_back(gadget.channel);
            last = witness;
        }
        return channels;
    }

    /** The bits of the last gadget, and whether it is confirmed. */
    Verdict aimed(const std::vector<Bytes> &pieces) {
        EXPECT_FALSE(found(pieces).empty());
        return {last.bits, last.confirmed};
    }

    Bytes ram;
    ControlledMemory memory;
    std::uint64_t index = 64;
    std::uint64_t freeBits = 0xffffffff;
    unsigned viewBytes = 4096;
    Witness last;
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

TEST_F(WrongPaths, APathEndsAtALoadOutsideTheView) {
    viewBytes = JumpIfZero.size() + LoadAtIndex.size();
    EXPECT_EQ(found({LoadAtIndex, LoadAtSecret}), Channels({Channel::Mds}));
}

TEST_F(WrongPaths, AGadgetThatCanBeAimedTellsTwoSecretsApart) {
    EXPECT_EQ(aimed({LoadAtIndex, Spread, LoadAtSecret}), Verdict(32, true));
    EXPECT_EQ(aimed({SpillAndReload, LoadAtIndex, Spread, LoadAtSecret}), Verdict(32, true));
    const Bytes skipOnSecret{0x85, 0xc0, 0x74, 0x01, 0x90};
    EXPECT_EQ(aimed({LoadAtIndex, skipOnSecret}), Verdict(32, true));
    index = 1U << 31; // where nothing is mapped
    EXPECT_EQ(aimed({LoadAtIndex, Spread, LoadAtSecret}), Verdict(32, true));
}

TEST_F(WrongPaths, ASecretThatMakesNoDifferenceIsNotConfirmed) {
    EXPECT_EQ(aimed({LoadAtIndex}), Verdict(32, false));
    const Bytes withinALine{0x83, 0xe0, 0x3f}; // and $63, %eax
    EXPECT_EQ(found({LoadAtIndex, withinALine, LoadAtSecret}).back(), Channel::Cache);
    EXPECT_EQ(aimed({LoadAtIndex, withinALine, LoadAtSecret}), Verdict(32, false));
}

TEST_F(WrongPaths, ASecretThatThePathReadsAnywayIsNotConfirmed) {
    freeBits = 1 << 13;
    EXPECT_EQ(aimed({LoadAtIndex, Spread, LoadAtSecret}), Verdict(1, true));
    const Bytes loadItDirectly{0x0f, 0xb6, 0x8f, 0x40, 0x20, 0, 0}; // movzbl 0x2040(%rdi), %ecx
    const Bytes loadAtThat{0x0f, 0xb6, 0x0c, 0x0f};                 // movzbl (%rdi,%rcx), %ecx
    EXPECT_EQ(aimed({LoadAtIndex, Spread, LoadAtSecret, loadItDirectly, loadAtThat}),
              Verdict(1, false));
}

TEST_F(WrongPaths, ANarrowIndexRanksLowAndCannotLeaveItsPage) {
    const Bytes toAByte{0x40, 0x0f, 0xb6, 0xf6};            // movzbl %sil, %esi
    const Bytes tableMask{0xb9, 0x3f, 0, 0, 0, 0x21, 0xce}; // mov $63, %ecx; and %ecx, %esi
    EXPECT_EQ(aimed({toAByte, LoadAtIndex, Spread, LoadAtSecret}), Verdict(8, false));
    EXPECT_EQ(aimed({tableMask, LoadAtIndex, Spread, LoadAtSecret}), Verdict(6, false));
}

TEST_F(WrongPaths, AnIndexInMemoryIsAimedToo) {
    memory.write(Data + 8, 4, 0xffff);
    const Bytes loadIndex{0x8b, 0x77, 0x08}; // mov 8(%rdi), %esi
    EXPECT_EQ(aimed({loadIndex, LoadAtIndex, Spread, LoadAtSecret}), Verdict(16, true));
}

} // namespace
} // namespace perspective::model::test
