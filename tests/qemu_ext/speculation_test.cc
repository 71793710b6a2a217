// SPDX-License-Identifier: BSD-3-Clause
// What schemes let out of hand-assembled wrong paths. %rdi points at the secret, and %rdx at the
// probe. The predictor is cold, so it expects no branch to be taken.
#include <gtest/gtest.h>

#include "qemu-ext/wrong_path/speculation.hh"
#include "tests/qemu_ext/bench.hh"

namespace perspective::model::test {
namespace {

using Offsets = std::vector<std::uint64_t>;

constexpr std::uint64_t Image = 0xffffffff80000000;
constexpr std::uint64_t Probe = Data + 0x10000;
// Two more views of the image, a gigabyte below it and above it.
constexpr std::int32_t ToExecutable = -(1 << 30), ToData = 1 << 30;
constexpr unsigned Window = 32;
const Bytes ReadSecret{0x0f, 0xb6, 0x07};    // movzbl (%rdi), %eax
const Bytes SendRax{0x8a, 0x0c, 0x02};       // mov (%rdx,%rax), %cl
const Bytes ClearRax{0x31, 0xc0};            // xor %eax, %eax
const Bytes TestRax{0x85, 0xc0};             // test %eax, %eax
const Bytes StoreOneAtRdi{0xc6, 0x07, 0x01}; // movb $1, (%rdi)
const Bytes Lfence{0x0f, 0xae, 0xe8};

Bytes touch(std::uint8_t offset) { return {0x8a, 0x4a, offset}; } // mov offset(%rdx), %cl
Bytes skipIfZero(std::uint8_t bytes) { return {0x74, bytes}; }
Bytes jump(std::int32_t distance) {
    Bytes bytes{0xe9, 0, 0, 0, 0};
    std::memcpy(&bytes[1], &distance, sizeof(distance));
    return bytes;
}

/** Holds loads of the secret, and every store. */
class HoldsSecret : public Scheme {
  public:
    [[nodiscard]] Decision decide(const Transmitter &access, ViewUnit &) const override {
        const bool held = access.address.value == Data || access.kind == Transmitter::Kind::Store;
        return {held ? &Counters::holdsOther : nullptr, {}};
    }
};

const bool registered = registerScheme<HoldsSecret>("holds-secret");

class Speculations : public ::testing::Test {
  protected:
    /** Where the pieces reach the probe. Without a bypass, a mispredicted branch leads to them. */
    Offsets reached(const char *scheme, std::uint8_t secret, const std::vector<Bytes> &pieces,
                    const Replay *bypass = nullptr) {
        Bytes memory = mappedImage(2 << 20);
        const std::uint64_t executable = 1 << 7 | 1, data = executable | 1ULL << 63;
        std::memcpy(&memory[0x2000 + 8 * 509], &executable, 8);
        std::memcpy(&memory[0x2000 + 8 * 511], &data, 8);
        memory[Data - Image] = secret;
        Bytes::iterator at = memory.begin() + (Code - Image);
        for (const Bytes &piece : pieces) {
            at = std::copy(piece.begin(), piece.end(), at);
        }
        std::copy(Lfence.begin(), Lfence.end(), at);
        const Bytes before = memory;

        const GuestRam ram(memory.data(), memory.size());
        Defence defence;
        defence.settings.scheme = scheme;
        defence.settings.transmitters = Transmitters::Memory;
        Simulation simulation({}, {defence}, ram);
        simulation.writeCr3(0, PageTable);
        Emulator emulator(ram);
        Operations operations(ram);
        std::vector<Trace> traces;
        Speculation speculation(emulator, operations, simulation.frontEnd(0),
                                simulation.pipeline(0, 0), Window, traces);
        bypass != nullptr ? speculation.afterBypass(*bypass)
                          : speculation.afterBranch(start(), Code - 2, Code + 100, Code);
        EXPECT_TRUE(memory == before) << "a wrong path wrote to the guest's memory";

        Offsets offsets;
        for (const Trace &trace : traces) {
            if (trace.kind == Trace::Kind::Fill && trace.address >= Probe) {
                offsets.push_back(trace.address - Probe);
            }
        }
        return offsets;
    }

    static CpuState start() {
        CpuState state{{}, 0, PageTable};
        state.general[2] = Probe;
        state.general[7] = Data;
        return state;
    }
};

TEST_F(Speculations, ANestedPathRunsFirstAndLeavesNothingInRegistersOrMemory) {
    const std::vector<Bytes> code{ClearRax, skipIfZero(9), StoreOneAtRdi, ReadSecret,
                                  SendRax,  SendRax,       ReadSecret,    SendRax};
    EXPECT_EQ(reached("unsafe", 7, code), Offsets({1, 1, 1, 0, 7}));
}

TEST_F(Speculations, FlagsOutliveANestedPath) {
    const std::vector<Bytes> code{ClearRax, skipIfZero(3), Lfence,  skipIfZero(6),
                                  touch(1), Lfence,        touch(2)};
    EXPECT_EQ(reached("unsafe", 0, code), Offsets({1, 2}));
}

TEST_F(Speculations, ABranchThatWaitsGoesWhereItIsPredictedTo) {
    const std::vector<Bytes> code{ReadSecret, TestRax, skipIfZero(6), touch(1), Lfence, touch(2)};
    EXPECT_EQ(reached("unsafe", 0, code), Offsets({1, 2}));
    EXPECT_EQ(reached("unsafe", 1, code), Offsets({1}));
    for (const char *scheme : {"holds-secret", "stt"}) {
        EXPECT_EQ(reached(scheme, 0, code), Offsets({1})) << scheme;
        EXPECT_EQ(reached(scheme, 1, code), Offsets({1})) << scheme;
    }
}

TEST_F(Speculations, APathEndsAtMemoryThatMayNotBeExecuted) {
    EXPECT_EQ(reached("unsafe", 0, {touch(1), jump(ToExecutable), touch(2)}), Offsets({1, 2}));
    EXPECT_EQ(reached("unsafe", 0, {touch(1), jump(ToData), touch(2)}), Offsets({1}));
}

TEST_F(Speculations, APathRunsTheCodeAsTheGuestHasRewrittenIt) {
    Bytes memory = mappedImage(2 << 20);
    const GuestRam ram(memory.data(), memory.size());
    Simulation simulation({}, {Defence{}}, ram);
    simulation.writeCr3(0, PageTable);
    Emulator emulator(ram);
    Operations operations(ram);
    for (const std::uint8_t offset : {1, 2}) {
        // lea offset(%rdx), %rax is for the emulator to notice, and the load for the decoder.
        const Bytes code{0x48, 0x8d, 0x42, offset, 0x8a, 0x48, offset, 0xcc};
        std::copy(code.begin(), code.end(), memory.begin() + (Code - Image));
        std::vector<Trace> traces;
        Speculation(emulator, operations, simulation.frontEnd(0), simulation.pipeline(0, 0), Window,
                    traces)
            .afterBranch(start(), Code - 2, Code + 100, Code);
        ASSERT_EQ(traces.size(), 2U);
        EXPECT_EQ(traces.back().address, Probe + offset + offset);
    }
}

TEST_F(Speculations, AHeldStoreForwardsNothing) {
    const Bytes spill{0x88, 0x42, 0x40};        // mov %al, 64(%rdx)
    const Bytes reload{0x0f, 0xb6, 0x42, 0x40}; // movzbl 64(%rdx), %eax
    EXPECT_EQ(reached("unsafe", 7, {ReadSecret, spill, reload, SendRax}), Offsets({64, 7}));
    EXPECT_EQ(reached("holds-secret", 7, {ReadSecret, spill, reload, SendRax}), Offsets({64, 0}));
}

TEST_F(Speculations, ALoadThatPassesAStoreReadsTheStaleValue) {
    const std::vector<Bytes> code{StoreOneAtRdi, ReadSecret, SendRax};
    Replay replay{start(), Code, {}, {Code + 3, {Code, Data, 1, true}, false}, {{Data, {7}}}};
    EXPECT_EQ(reached("unsafe", 1, code, &replay), Offsets({7}));
    EXPECT_EQ(reached("fence", 1, code, &replay), Offsets({7}));
    replay.bypass.speculative = true;
    EXPECT_EQ(reached("fence", 1, code, &replay), Offsets());
}

} // namespace
} // namespace perspective::model::test
