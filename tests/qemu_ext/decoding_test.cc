// SPDX-License-Identifier: BSD-3-Clause
// Instructions into micro-ops, and how a block was left.
#include <random>
#include <string>

#include <gtest/gtest.h>

#include "tests/qemu_ext/bench.hh"

namespace perspective::model::test {
namespace {

Instruction decoded(const Bytes &bytes, std::uint64_t pc = Code) {
    return decode(pc, bytes.data(), bytes.size());
}

/** A letter for each micro-op, a capital if it waits to be the oldest. */
std::string shape(const Bytes &bytes) {
    std::string letters;
    for (const Uop &uop : decoded(bytes).uops) {
        letters += ((uop.order & Uop::AtHead) != 0 ? "CBLS" : "cbls")[static_cast<int>(uop.kind)];
    }
    return letters;
}

TEST(Decoding, CommonInstructions) {
    EXPECT_EQ(shape(ChaseRax), "l");
    EXPECT_EQ(shape({0x48, 0x01, 0x18}), "lcs");         // add %rbx, (%rax)
    EXPECT_EQ(shape({0xf0, 0x48, 0x01, 0x18}), "CLcsC"); // with lock
    EXPECT_EQ(shape({0x53}), "sc");                      // push %rbx
    EXPECT_EQ(shape({0xc3}), "lcb");                     // ret
    EXPECT_EQ(shape(JumpIfZero), "ccb");
    EXPECT_EQ(shape({0x0f, 0x10, 0x00}), "ll");            // movups (%rax), %xmm0
    EXPECT_EQ(shape({0x0f, 0x18, 0x08}), "l");             // prefetcht0 (%rax)
    EXPECT_EQ(shape({0x0f, 0x1f, 0x44, 0x00, 0x00}), "c"); // a no-op with a memory operand
    EXPECT_EQ(shape({0xf3, 0x48, 0xa5}), "lscccb");        // rep movsq
}

TEST(Decoding, AnyBytesGiveMicroOpsThatTheModelCanRun) {
    std::mt19937 random(1);
    for (int round = 0; round < 20000; ++round) {
        Bytes bytes(15);
        std::generate(bytes.begin(), bytes.end(), random);
        bytes[0] = round % 2 == 0 ? bytes[0] : 0x0f;
        const Instruction instruction = decoded(bytes);
        ASSERT_FALSE(instruction.uops.empty());
        ASSERT_LE(instruction.uops.size() + instruction.preamble.size(),
                  FrontEnd::MostStepsOfAnInstruction);
        for (const Uop &uop : instruction.uops) {
            ASSERT_GT(uop.size, 0);
            ASSERT_LT(*std::max_element(uop.sources.begin(), uop.sources.end()), NoResult);
            ASSERT_GT(*std::min_element(uop.results.begin(), uop.results.end()), NoSource);
        }
    }
}

class Exits : public testing::Test {
  protected:
    CodeBlock block{{decoded(LoadRdxRsi), decoded(ChaseRax, Code + 3), decoded({0xc3}, Code + 6)}};
    CodeBlock user{
        {decoded(AddRaxRbx, 0x400000), decoded(ChaseRax, 0x400003), decoded(JumpIfZero, 0x400006)}};
    CodeBlock handler{{decoded(AddRaxRbx, Code + 0x1000)}};
};

TEST_F(Exits, AFaultStopsAtTheAccessThatDidNotHappen) {
    const auto exit = user.exitTo(&handler, 0);
    EXPECT_EQ(exit.completed, 1U);
    EXPECT_TRUE(exit.interrupted);
}

TEST_F(Exits, AnInterruptAfterAReturnIsKnownOnceItsHandlerIs) {
    EXPECT_EQ(block.exitTo(&handler, Code + 6).successor, handler.start());
    EXPECT_EQ(user.exitTo(&handler, 0x400003).completed, 3U);
    const auto exit = block.exitTo(&handler, Code + 6);
    EXPECT_TRUE(exit.interrupted);
    EXPECT_EQ(exit.completed, 3U);
    EXPECT_FALSE(exit.successor);
}

TEST_F(Exits, ABlockThatQemuBreaksOffIsNotCountedTwice) {
    CodeBlock rest{{decoded(ChaseRax, Code + 3)}};
    const auto exit = block.exitTo(&rest, Code);
    EXPECT_EQ(exit.completed, 1U);
    EXPECT_FALSE(exit.interrupted);
}

} // namespace
} // namespace perspective::model::test
