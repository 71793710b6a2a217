// SPDX-License-Identifier: BSD-3-Clause
// Which bits the user may still choose, after hand-assembled code at the start of a system call.
#include <deque>

#include <gtest/gtest.h>

#include "qemu-ext/wrong_path/real_path.hh"
#include "tests/qemu_ext/bench.hh"

namespace perspective::model::test {
namespace {

constexpr unsigned Rax = 0;
constexpr unsigned Rsi = 6;
const Bytes CopyLowHalf{0x89, 0xf0}; // mov %esi, %eax
const Bytes CompareTo15{0x83, 0xfe, 0x0f};
const Bytes TestForZero{0x48, 0x85, 0xf6};
const Bytes JumpIfAbove{0x77, 0x00};
const Bytes JumpIfEqual{0x74, 0x00};

class RealPaths : public ::testing::Test {
  protected:
    /** Each instruction that reaches memory reaches Data. A branch at the end goes as `taken`. */
    void run(const std::vector<Bytes> &instructions, bool taken = false) {
        Stretch code;
        std::vector<Access> accesses;
        for (const Bytes &bytes : instructions) {
            const Operation &operation = operations.emplace_back(
                decodeOperation(Code + 16 * operations.size(), bytes.data(), bytes.size()));
            code.add(operation, decodeBitFlow(bytes.data(), bytes.size()));
            for (const MemoryOperand &operand : operation.memory) {
                accesses.push_back({operation.pc, Data, operand.size, operand.stores});
            }
        }
        real.run(code, instructions.size(), accesses);
        if (operations.back().kind == Operation::Kind::Conditional) {
            real.pass(code, taken);
        }
    }

    std::uint64_t freeAfter(const std::vector<Bytes> &instructions, bool taken = false) {
        real.runUserCode();
        run(instructions, taken);
        return real.free[Rax];
    }

    std::deque<Operation> operations;
    ControlledMemory memory;
    RealPath real{memory};
};

TEST_F(RealPaths, WidthsShiftsAndMasksNarrowAValue) {
    EXPECT_EQ(freeAfter({CopyLowHalf}), 0xffffffff);
    EXPECT_EQ(freeAfter({{0x0f, 0xb7, 0xc6}}), 0xffff);                 // movzwl %si, %eax
    EXPECT_EQ(freeAfter({CopyLowHalf, {0xc1, 0xe8, 0x14}}), 0xfff);     // shr $20, %eax
    EXPECT_EQ(freeAfter({CopyLowHalf, {0x25, 0, 0xff, 0, 0}}), 0xff00); // and $0xff00, %eax
    EXPECT_EQ(freeAfter({CopyLowHalf, {0x23, 0x07}}), 0);               // and (%rdi), %eax
}

TEST_F(RealPaths, ACheckThatHasPassedBoundsTheValueAndItsCopies) {
    EXPECT_EQ(freeAfter({CopyLowHalf, CompareTo15, JumpIfAbove}, false), 0xf);
    EXPECT_EQ(freeAfter({CopyLowHalf, CompareTo15, JumpIfAbove}, true), 0xffffffff);
    EXPECT_EQ(freeAfter({CopyLowHalf, TestForZero, JumpIfEqual}, true), 0);
    EXPECT_EQ(freeAfter({CopyLowHalf, TestForZero, JumpIfEqual}, false), 0xffffffff);
    EXPECT_EQ(freeAfter({CompareTo15, JumpIfAbove}, false), ~0ULL);
}

TEST_F(RealPaths, MemoryKeepsTheBitsUntilTheKernelWritesItsOwnThere) {
    const Bytes store{0x48, 0x89, 0x07}; // mov %rax, (%rdi)
    const Bytes load{0x48, 0x8b, 0x37};  // mov (%rdi), %rsi
    const Bytes clear{0x31, 0xc0};
    freeAfter({CopyLowHalf, store, clear, {0x31, 0xf6}});
    run({load});
    EXPECT_TRUE(real.labels.general[Rsi].controlled);
    EXPECT_EQ(real.free[Rsi], 0xffffffff);
    run({store});
    run({load});
    EXPECT_FALSE(real.labels.general[Rsi].controlled);
    EXPECT_EQ(real.free[Rsi], 0);
}

} // namespace
} // namespace perspective::model::test
