// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/wrong_path/free_bits.hh"

#include <Zydis/Zydis.h>

namespace perspective::model {
namespace {

constexpr std::uint64_t lowBits(unsigned count) {
    return count >= 64 ? ~0ULL : (1ULL << count) - 1;
}

std::int8_t registerOf(const ZydisDecodedOperand &operand) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) {
        return MemoryOperand::None;
    }
    return ZydisRegisterGetId(
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value));
}

} // namespace

std::array<std::uint64_t, 2> BitFlow::leftBy(std::uint8_t condition, bool holds) const {
    enum Pair : std::uint8_t { Below = 1, Equal = 2, BelowOrEqual = 3, Less = 6, LessOrEqual = 7 };
    const unsigned pair = condition / 2;
    const bool isSo = holds == (condition % 2 == 0); // an odd condition negates its pair
    std::array<std::uint64_t, 2> left{~0ULL, ~0ULL};
    if (pair == Equal && isSo) {
        left = {0, 0};
    } else if (pair == Below || pair == BelowOrEqual || pair == Less || pair == LessOrEqual) {
        left[isSo ? 0 : 1] = belowConstant; // of the smaller one
    }
    return left;
}

BitFlow decodeBitFlow(const std::uint8_t *bytes, std::size_t length) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    BitFlow flow;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, length, &decoded, operands.data()))) {
        return flow;
    }
    const bool byConstant = operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const std::uint64_t constant = operands[1].imm.value.u;
    flow.read = flow.written = lowBits(decoded.operand_width);
    switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
        flow.read = lowBits(operands[1].size);
        break;
    case ZYDIS_MNEMONIC_CDQE:
        flow.read = lowBits(32);
        break;
    case ZYDIS_MNEMONIC_AND: // a mask in a register is most often the size of a table
        flow.read &= byConstant ? constant : 0;
        break;
    case ZYDIS_MNEMONIC_SHL:
        flow.read = byConstant ? flow.read : 0;
        flow.shift = byConstant ? int(constant % 64) : 0;
        break;
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR:
        flow.read = byConstant ? flow.read : 0;
        flow.shift = byConstant ? -int(constant % 64) : 0;
        break;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
    case ZYDIS_MNEMONIC_BSF:
    case ZYDIS_MNEMONIC_BSR:
    case ZYDIS_MNEMONIC_TZCNT:
    case ZYDIS_MNEMONIC_POPCNT:
        flow.read = 0;
        break;
    case ZYDIS_MNEMONIC_TEST: // of a register with itself, it compares that with 0
        if (registerOf(operands[0]) == registerOf(operands[1])) {
            flow.compared[0] = registerOf(operands[0]);
        }
        break;
    case ZYDIS_MNEMONIC_CMP:
        flow.compared = {registerOf(operands[0]), registerOf(operands[1])};
        if (byConstant && (constant & flow.read) != 0) {
            flow.belowConstant = lowBits(64 - __builtin_clzll(constant & flow.read));
        }
        break;
    default:
        break;
    }
    return flow;
}

} // namespace perspective::model
