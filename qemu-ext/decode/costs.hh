// SPDX-License-Identifier: BSD-3-Clause
// Instructions that are more than a load, one operation and a store. The figures describe gem5's
// x86 O3 core, and were read off its pipeline traces.
#pragma once

#include <cstdint>

#include <Zydis/Zydis.h>

#include "qemu-ext/decode/uop.hh"

namespace perspective::model {

struct Cost {
    unsigned chained = 1;     // micro-ops that each wait for the one before
    unsigned beside = 0;      // micro-ops that nothing waits for
    std::uint8_t latency = 1; // of the last chained one
    std::uint8_t order = 0;   // likewise
};

constexpr std::uint8_t Serialising = Uop::AtHead | Uop::BlocksLater;
constexpr std::uint8_t MultiplyCycles = 3;
constexpr std::uint8_t InterruptEntryCycles = 160;

constexpr Cost costOf(ZydisMnemonic mnemonic) {
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_CMPXCHG:
    case ZYDIS_MNEMONIC_NOT:
    case ZYDIS_MNEMONIC_SHLD:
    case ZYDIS_MNEMONIC_SHRD:
        return {1, 1};
    case ZYDIS_MNEMONIC_BTS:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_XCHG:
        return {2, 1};
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
        return {12, 3, 6};
    case ZYDIS_MNEMONIC_BSF:
    case ZYDIS_MNEMONIC_BSR:
    case ZYDIS_MNEMONIC_TZCNT:
    case ZYDIS_MNEMONIC_LZCNT:
        return {16, 14};
    case ZYDIS_MNEMONIC_BSWAP:
        return {5, 4};
    case ZYDIS_MNEMONIC_LEAVE:
        return {2, 1};

    case ZYDIS_MNEMONIC_CLI:
    case ZYDIS_MNEMONIC_STI:
        return {6, 5, 1, Serialising};
    case ZYDIS_MNEMONIC_POPFQ:
    case ZYDIS_MNEMONIC_LFENCE:
    case ZYDIS_MNEMONIC_VERW:
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_HLT:
        return {1, 0, 1, Serialising};
    case ZYDIS_MNEMONIC_SWAPGS:
        return {2, 0, 8, Serialising};
    case ZYDIS_MNEMONIC_SYSCALL:
        return {3, 6, 123, Serialising};
    case ZYDIS_MNEMONIC_SYSRET:
        return {3, 4, 75, Serialising};
    case ZYDIS_MNEMONIC_IRETQ:
        return {3, 4, 74, Serialising};
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
        return {1, 0, 120, Serialising};
    case ZYDIS_MNEMONIC_WRMSR:
        return {3, 0, 4, Uop::BlocksLater};
    case ZYDIS_MNEMONIC_INVLPG:
        return {1, 0, 1, Uop::BlocksLater};
    case ZYDIS_MNEMONIC_RDMSR:
        return {3, 1};
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
        return {1, 2, 1, Uop::WaitsToEnter};
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_SFENCE:
        return {1, 0, 1, Uop::AtHead | Uop::BlocksMemory};
    default:
        return {};
    }
}

constexpr Cost ControlRegisterWrite{1, 0, 1, Serialising};
constexpr Cost SegmentWrite{3, 1, 10, Serialising};

} // namespace perspective::model
