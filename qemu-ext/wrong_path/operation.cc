// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/wrong_path/operation.hh"

#include <algorithm>
#include <array>

#include <Zydis/Zydis.h>

#include "hw/address.hh"

namespace perspective::model {
namespace {

using Kind = Operation::Kind;

constexpr RegisterSet StackPointer = 1 << 4;
constexpr ZydisAccessedFlagsMask Status =
    ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
constexpr ZydisInstructionAttributes Repeating =
    ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;

std::int8_t numberOf(ZydisRegister reg) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    const bool general = ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64;
    return general ? ZydisRegisterGetId(whole) : MemoryOperand::None;
}

/** What serialises, leaves the kernel or traps, and what uses state that a wrong path lacks. */
bool isBarrier(const ZydisDecodedInstruction &decoded, const ZydisDecodedOperand *operands) {
    switch (decoded.meta.category) {
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_X87_ALU:
    case ZYDIS_CATEGORY_SSE:
    case ZYDIS_CATEGORY_XSAVE:
        return true;
    default:
        break;
    }
    constexpr std::array stops{ZYDIS_MNEMONIC_LFENCE, ZYDIS_MNEMONIC_MFENCE, ZYDIS_MNEMONIC_CPUID,
                               ZYDIS_MNEMONIC_UD2,    ZYDIS_MNEMONIC_IRETQ,  ZYDIS_MNEMONIC_PAUSE};
    const auto special = [](const ZydisDecodedOperand &operand) {
        return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
               numberOf(operand.reg.value) == MemoryOperand::None;
    };
    return std::count(stops.begin(), stops.end(), decoded.mnemonic) != 0 ||
           (decoded.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0 ||
           decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
           std::any_of(operands, operands + decoded.operand_count_visible, special);
}

Kind kindOf(const ZydisDecodedInstruction &decoded, const ZydisDecodedOperand *operands) {
    const bool onItself = operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                          operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                          operands[0].reg.value == operands[1].reg.value;
    if (isBarrier(decoded, operands)) {
        return Kind::Barrier;
    }
    switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SUB:
        return onItself ? Kind::Constant : Kind::Plain;
    case ZYDIS_MNEMONIC_SBB:
        return onItself ? Kind::MakeMask : Kind::Plain;
    case ZYDIS_MNEMONIC_AND:
        return operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.u < 4096
                   ? Kind::AndNarrow
                   : Kind::And;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return Kind::Move;
    case ZYDIS_MNEMONIC_RET:
        return Kind::Indirect;
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_JMP:
        return operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? Kind::Plain : Kind::Indirect;
    default:
        return decoded.meta.category == ZYDIS_CATEGORY_COND_BR ? Kind::Conditional : Kind::Plain;
    }
}

void addMemory(Operation &out, const ZydisDecodedOperand &operand) {
    MemoryOperand memory{numberOf(operand.mem.base), numberOf(operand.mem.index), operand.mem.scale,
                         operand.mem.segment == ZYDIS_REGISTER_GS};
    memory.loads = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    memory.stores = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    memory.size = std::clamp(operand.size / 8, 1, 16);
    memory.displacement = operand.mem.disp.value;
    if (operand.mem.base == ZYDIS_REGISTER_RIP) {
        memory.displacement += out.pc + out.length;
    }
    const bool hidden = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    if (hidden && memory.stores && memory.registers() == StackPointer) {
        memory.displacement -= memory.size; // a push
    }
    if (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
        out.sources |= memory.registers();
    } else {
        out.memory.push_back(memory);
    }
}

void addRegister(Operation &out, const ZydisDecodedOperand &operand) {
    const std::int8_t number = numberOf(operand.reg.value);
    const RegisterSet bit = number == MemoryOperand::None ? 0 : 1U << number;
    out.sources |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0 ? bit : 0;
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) {
        out.results |= bit;
        const bool sometimes = (operand.actions & ZYDIS_OPERAND_ACTION_CONDWRITE) != 0;
        out.partlyKept |= sometimes || operand.size < 32 ? bit : 0;
    }
}

} // namespace

Operation decodeOperation(std::uint64_t pc, const std::uint8_t *bytes, std::size_t length) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    Operation out;
    out.pc = pc;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, length, &decoded, operands.data()))) {
        return out;
    }
    out.length = decoded.length;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP) {
        out.kind = Kind::Plain;
        return out;
    }
    out.kind = kindOf(decoded, operands.data());
    out.condition = decoded.opcode & 0xf;
    out.calls = decoded.mnemonic == ZYDIS_MNEMONIC_CALL;
    out.returns = decoded.mnemonic == ZYDIS_MNEMONIC_RET;
    out.repeats = (decoded.attributes & Repeating) != 0;
    out.fences =
        decoded.mnemonic == ZYDIS_MNEMONIC_LFENCE || decoded.mnemonic == ZYDIS_MNEMONIC_MFENCE;
    if (operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[0].imm.is_relative != 0) {
        out.target = out.next() + operands[0].imm.value.s;
    }
    if (const ZydisAccessedFlags *flags = decoded.cpu_flags) {
        out.readsFlags = (flags->tested & Status) != 0;
        out.writesFlags = ((flags->modified | flags->set_0 | flags->undefined) & Status) != 0;
    }
    for (unsigned i = 0; i < decoded.operand_count; ++i) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY) {
            addMemory(out, operands[i]);
        } else if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER) {
            addRegister(out, operands[i]);
        }
    }
    // These only step along: no value that is moved goes through them.
    constexpr RegisterSet Rax = 1;
    const RegisterSet carrying =
        decoded.meta.category == ZYDIS_CATEGORY_STRINGOP ? Rax : RegisterSet(~StackPointer);
    out.sources &= carrying;
    out.results &= carrying;
    return out;
}

std::uint64_t flagsAfter(const Operation &branch, std::uint64_t target, std::uint64_t otherwise) {
    if (branch.kind != Kind::Conditional) {
        return otherwise;
    }
    // Conditions come in pairs, of which the odd one is the negation: O, B, E, BE, S, P, L, LE.
    constexpr std::array<std::uint64_t, 8> Setting{
        ZYDIS_CPUFLAG_OF, ZYDIS_CPUFLAG_CF, ZYDIS_CPUFLAG_ZF, ZYDIS_CPUFLAG_CF,
        ZYDIS_CPUFLAG_SF, ZYDIS_CPUFLAG_PF, ZYDIS_CPUFLAG_SF, ZYDIS_CPUFLAG_SF};
    const bool holds = target != branch.next();
    return holds == (branch.condition % 2 == 0) ? Setting[branch.condition / 2] : 0;
}

Operations::Bytes Operations::bytesAt(std::uint64_t pc, std::uint64_t cr3) {
    constexpr std::uint64_t PageBytes = 1 << PageShift;
    Bytes bytes{};
    unsigned length = 0;
    while (length < ZYDIS_MAX_INSTRUCTION_LENGTH) {
        const std::uint64_t offset = (pc + length) % PageBytes;
        if (const std::pair page{cr3, pc + length - offset}; page != lastPage) {
            lastPage = page;
            lastFrame = ram.translate(cr3, page.second);
        }
        const unsigned part =
            std::min<std::uint64_t>(ZYDIS_MAX_INSTRUCTION_LENGTH - length, PageBytes - offset);
        if (!lastFrame || !ram.read(*lastFrame + offset, &bytes[length], part)) {
            lastPage = {}; // it may be mapped later
            break;
        }
        length += part;
    }
    bytes.back() = length;
    return bytes;
}

const Operation &Operations::at(std::uint64_t pc, std::uint64_t cr3) {
    const Bytes bytes = bytesAt(pc, cr3);
    const Decoded *&last = recent[pc % RecentCount];
    if (last == nullptr || last->operation.pc != pc || last->bytes != bytes) {
        const auto [first, end] = decoded.equal_range(pc);
        auto found =
            std::find_if(first, end, [&](const auto &each) { return each.second.bytes == bytes; });
        if (found == end) {
            const Decoded made{bytes, decodeOperation(pc, bytes.data(), bytes.back())};
            found = decoded.emplace(pc, made);
        }
        last = &found->second;
    }
    return last->operation;
}

} // namespace perspective::model
