// SPDX-License-Identifier: BSD-3-Clause
// Splits an instruction into micro-ops by rule, from what Zydis says about its operands:
// constants and the instruction pointer, then loads, the operation, stores, and the branch.
#include <algorithm>
#include <initializer_list>

#include <Zydis/Zydis.h>

#include "qemu-ext/decode/costs.hh"
#include "qemu-ext/decode/instruction.hh"

namespace perspective::model {
namespace {

using Flow = Instruction::Flow;
using Effect = Instruction::Effect;
using Kind = Uop::Kind;
using Slow = Instruction::Slow;
using Registers = std::vector<std::uint8_t>;

constexpr std::uint8_t Rcx = FirstGeneral + 1;
constexpr std::uint8_t Rsp = FirstGeneral + 4;
constexpr unsigned WordBytes = 8;
constexpr unsigned FloatStateWords = 52; // the part of an FXSAVE area that is in use
constexpr ZydisAccessedFlagsMask StatusFlags = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF |
                                               ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |
                                               ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;

std::uint8_t renamed(ZydisRegister reg) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    switch (ZydisRegisterGetClass(whole)) {
    case ZYDIS_REGCLASS_GPR64:
        return FirstGeneral + ZydisRegisterGetId(whole);
    case ZYDIS_REGCLASS_ZMM:
        return FirstVector + ZydisRegisterGetId(whole) % 16;
    default:
        return NoSource;
    }
}

bool reads(const ZydisDecodedOperand &op) {
    return (op.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
}

bool writes(const ZydisDecodedOperand &op) {
    return (op.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

/** What a write of so many bytes to that register waits for. This holds for temporaries too. */
std::uint8_t merged(std::uint8_t reg, unsigned bytes) { return bytes < 4 ? reg : +NoSource; }

class Splitter {
  public:
    Splitter(Instruction &out, const ZydisDecodedInstruction &in, const ZydisDecodedOperand *ops)
        : out(out), in(in), ops(ops), cost(costOf(in.mnemonic)) {}

    void run() {
        classifyFlow();
        classifyEffect();
        out.slow = out.effect == Effect::WriteCr3         ? Slow::WriteCr3
                   : in.mnemonic == ZYDIS_MNEMONIC_VERW   ? Slow::Verw
                   : in.mnemonic == ZYDIS_MNEMONIC_LFENCE ? Slow::Lfence
                                                          : Slow::No;
        if (isAny({ZYDIS_CATEGORY_NOP, ZYDIS_CATEGORY_WIDENOP})) {
            emit(Kind::Compute, {}, {});
        } else if (in.meta.category == ZYDIS_CATEGORY_STRINGOP) {
            splitString();
        } else {
            collectOperands();
            out.flow == Flow::Next || out.flow == Flow::Far ? splitOperation() : splitBranch();
        }
    }

  private:
    [[nodiscard]] bool isAny(std::initializer_list<ZydisInstructionCategory> categories) const {
        return std::count(categories.begin(), categories.end(), in.meta.category) != 0;
    }

    [[nodiscard]] bool isRegister(unsigned index, ZydisRegister reg) const {
        return ops[index].type == ZYDIS_OPERAND_TYPE_REGISTER && ops[index].reg.value == reg;
    }

    Uop &emit(Kind kind, const Registers &from, const Registers &to) {
        Uop uop;
        uop.pc = out.pc;
        uop.kind = kind;
        std::copy_n(from.begin(), std::min(from.size(), uop.sources.size()), uop.sources.begin());
        std::copy_n(to.begin(), std::min(to.size(), uop.results.size()), uop.results.begin());
        out.accessesMemory |= kind == Kind::Load || kind == Kind::Store;
        return out.uops.emplace_back(uop);
    }

    void classifyFlow() {
        constexpr auto Repeated =
            ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
        if (isAny({ZYDIS_CATEGORY_SYSCALL, ZYDIS_CATEGORY_SYSRET}) ||
            in.mnemonic == ZYDIS_MNEMONIC_IRETQ || in.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) {
            out.flow = Flow::Far;
        } else if (in.meta.category == ZYDIS_CATEGORY_COND_BR) {
            out.flow = Flow::Conditional;
        } else if (in.meta.category == ZYDIS_CATEGORY_UNCOND_BR) {
            out.flow = Flow::Jump;
        } else if (in.meta.category == ZYDIS_CATEGORY_CALL) {
            out.flow = Flow::Call;
        } else if (in.meta.category == ZYDIS_CATEGORY_RET) {
            out.flow = Flow::Return;
        } else if (in.meta.category == ZYDIS_CATEGORY_STRINGOP && (in.attributes & Repeated) != 0) {
            out.flow = Flow::Repeat;
        }
        if (ops[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && ops[0].imm.is_relative != 0) {
            out.target = out.next() + ops[0].imm.value.s;
        }
    }

    void classifyEffect() {
        out.halts = in.mnemonic == ZYDIS_MNEMONIC_HLT;
        if (in.mnemonic == ZYDIS_MNEMONIC_WRMSR) {
            out.effect = Effect::WriteMsr;
        } else if (in.mnemonic == ZYDIS_MNEMONIC_INVLPG) {
            out.effect = Effect::InvalidatePage;
            out.operandRegister = (renamed(ops[0].mem.base) - FirstGeneral) & 15;
        }
        if (in.mnemonic != ZYDIS_MNEMONIC_MOV) {
            return;
        }
        if (isRegister(0, ZYDIS_REGISTER_CR3) || isRegister(0, ZYDIS_REGISTER_CR4)) {
            out.effect = isRegister(0, ZYDIS_REGISTER_CR3) ? Effect::WriteCr3 : Effect::WriteCr4;
            out.operandRegister = renamed(ops[1].reg.value) - FirstGeneral;
            cost = ControlRegisterWrite;
        } else if (ops[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   ZydisRegisterGetClass(ops[0].reg.value) == ZYDIS_REGCLASS_SEGMENT) {
            cost = SegmentWrite;
        }
    }

    void collectOperands() {
        movesStack = isAny({ZYDIS_CATEGORY_PUSH, ZYDIS_CATEGORY_POP, ZYDIS_CATEGORY_CALL}) ||
                     out.flow == Flow::Return;
        for (const auto *op = ops; op != ops + in.operand_count; ++op) {
            if (op->type == ZYDIS_OPERAND_TYPE_REGISTER) {
                collectRegister(*op);
            } else if (op->type == ZYDIS_OPERAND_TYPE_MEMORY) {
                collectMemory(*op);
            } else if (op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && needsConstantUop()) {
                const std::uint8_t temporary = readsMemory() ? Immediate : Loaded;
                emit(Kind::Compute, {merged(temporary, in.operand_width / 8)}, {temporary});
                inputs.push_back(temporary);
            }
        }
        const ZydisAccessedFlags &flags = *in.cpu_flags;
        const auto written =
            (flags.modified | flags.set_0 | flags.set_1 | flags.undefined) & StatusFlags;
        const bool merges = written != StatusFlags || in.meta.category == ZYDIS_CATEGORY_SHIFT;
        if ((flags.tested & StatusFlags) != 0 || (written != 0 && merges)) {
            inputs.push_back(Flags);
        }
        if (written != 0) {
            outputs.push_back(Flags);
        }
    }

    [[nodiscard]] bool readsMemory() const {
        return std::any_of(ops, ops + in.operand_count, [](const ZydisDecodedOperand &op) {
            return op.type == ZYDIS_OPERAND_TYPE_MEMORY && reads(op);
        });
    }

    [[nodiscard]] bool needsConstantUop() const {
        const bool intoRegister =
            in.mnemonic == ZYDIS_MNEMONIC_MOV && ops[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
        return !intoRegister && !isAny({ZYDIS_CATEGORY_SHIFT, ZYDIS_CATEGORY_ROTATE}) &&
               in.mnemonic != ZYDIS_MNEMONIC_BT;
    }

    void collectRegister(const ZydisDecodedOperand &op) {
        const std::uint8_t reg = renamed(op.reg.value);
        const bool implicitStack =
            movesStack && reg == Rsp && op.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
        if (reg == NoSource || implicitStack) {
            return;
        }
        isVector |= reg >= FirstVector && op.size > 64;
        // The core merges a narrow, conditional or register-to-register write into the old value.
        const bool merges =
            op.size < 32 || (op.actions & ZYDIS_OPERAND_ACTION_CONDWRITE) != 0 ||
            (in.mnemonic == ZYDIS_MNEMONIC_MOV && ops[1].type == ZYDIS_OPERAND_TYPE_REGISTER) ||
            in.meta.category == ZYDIS_CATEGORY_POP;
        if (reads(op) || (writes(op) && merges)) {
            inputs.push_back(reg);
        }
        if (writes(op)) {
            outputs.push_back(reg);
        }
    }

    void collectMemory(const ZydisDecodedOperand &op) {
        Registers address{renamed(op.mem.base), renamed(op.mem.index)};
        if (op.mem.base == ZYDIS_REGISTER_RIP) {
            emit(Kind::Compute, {}, {Scratch});
            address[0] = Scratch;
        }
        if (op.mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
            inputs.insert(inputs.end(), address.begin(), address.end());
            return;
        }
        const Access access{address, std::max(1U, op.size / 8U)};
        if (reads(op) && in.mnemonic != ZYDIS_MNEMONIC_INVLPG && out.flow != Flow::Far) {
            loads.push_back(access);
        }
        if (writes(op)) {
            stores.push_back(access);
        }
    }

    struct Access {
        Registers address;
        unsigned bytes;
    };

    /** The core moves at most a word at a time. */
    void emitAccess(Kind kind, const Access &access, std::uint8_t extraSource,
                    std::uint8_t result) {
        const unsigned words =
            std::min(FloatStateWords, (access.bytes + WordBytes - 1) / WordBytes);
        for (unsigned word = 0; word < words; ++word) {
            Uop &uop = emit(kind, {access.address[0], access.address[1], extraSource}, {result});
            uop.size = std::min(access.bytes, WordBytes);
        }
    }

    void emitBarrier() { emit(Kind::Compute, {}, {}).order = Uop::AtHead | Uop::BlocksMemory; }

    /** Each multiplication waits for the one before it. */
    void emitMultiplication(Registers from, const Registers &to) {
        from.resize(2);
        from.push_back(Product);
        emit(Kind::Compute, from, {Product, Flags}).latency = MultiplyCycles;
        emit(Kind::Compute, {Product}, {to[0]});
        emit(Kind::Compute, {Product}, {to[1] == Flags ? std::uint8_t{NoResult} : to[1]});
    }

    void emitOperation(const Registers &from, const Registers &to) {
        if (in.mnemonic == ZYDIS_MNEMONIC_MUL || in.mnemonic == ZYDIS_MNEMONIC_IMUL) {
            emitMultiplication(from, to);
            return;
        }
        unsigned chained = cost.chained;
        chained += isAny({ZYDIS_CATEGORY_CMOV, ZYDIS_CATEGORY_SETCC}) ? 1 : 0;
        for (unsigned i = 0; i < cost.beside + (isVector ? 1 : 0); ++i) {
            emit(Kind::Compute, {}, {});
        }
        // Immediate is free again once the first link has read it.
        for (unsigned i = 1; i < chained; ++i) {
            emit(Kind::Compute, i == 1 ? from : Registers{Immediate}, {Immediate});
        }
        Uop &last = emit(Kind::Compute, chained == 1 ? from : Registers{Immediate}, to);
        last.latency = cost.latency;
        last.order = cost.order;
        if (to.size() > last.results.size()) {
            // As for `cmpxchg` and `xadd`: the flags come first, and a later move does the rest.
            last.results[1] = to.back();
            emit(Kind::Compute, {to[0], to[1]}, {to[1]});
        }
    }

    void splitOperation() {
        const bool locked = (in.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 ||
                            (in.mnemonic == ZYDIS_MNEMONIC_XCHG && !loads.empty());
        const bool extends = in.mnemonic == ZYDIS_MNEMONIC_MOVZX ||
                             in.mnemonic == ZYDIS_MNEMONIC_MOVSX ||
                             in.mnemonic == ZYDIS_MNEMONIC_MOVSXD;
        const bool onlyMoves = isAny({ZYDIS_CATEGORY_DATAXFER, ZYDIS_CATEGORY_PUSH,
                                      ZYDIS_CATEGORY_PREFETCH, ZYDIS_CATEGORY_PREFETCHWT1}) &&
                               !(loads.empty() && stores.empty()) && !locked && !extends &&
                               cost.order == 0;
        if (locked) {
            emitBarrier();
        }
        for (const Access &load : loads) {
            const bool direct = onlyMoves && !outputs.empty();
            const std::uint8_t result = direct ? outputs[0] : +Loaded;
            emitAccess(Kind::Load, load, merged(result, load.bytes), result);
            out.uops.back().order = locked ? Uop::AtHead : 0;
            inputs.insert(inputs.begin(), Loaded);
        }
        if (extends && loads.empty() && ops[1].size == 8) {
            emit(Kind::Compute, {renamed(ops[1].reg.value), Loaded}, {Loaded});
            inputs = {Loaded};
        }
        if (!onlyMoves) {
            if (!stores.empty()) {
                outputs.insert(outputs.begin(), Loaded);
            }
            emitOperation(inputs, outputs);
            inputs = {Loaded};
        }
        for (const Access &store : stores) {
            emitAccess(Kind::Store, store, inputs.empty() ? std::uint8_t{NoSource} : inputs[0],
                       NoResult);
        }
        if (movesStack) {
            emit(Kind::Compute, {Rsp}, {Rsp});
        }
        if (locked) {
            emitBarrier();
        }
    }

    void splitBranch() {
        if (out.target != 0 || out.flow == Flow::Call) {
            emit(Kind::Compute, {}, {Scratch, Immediate}); // the instruction pointer
        }
        if (out.target != 0) {
            inputs.push_back(Scratch);
        }
        for (const Access &load : loads) {
            emitAccess(Kind::Load, load, NoSource, Loaded);
            inputs.push_back(Loaded);
        }
        for (const Access &store : stores) {
            emitAccess(Kind::Store, store, Scratch, NoResult);
        }
        if (movesStack) {
            emit(Kind::Compute, {Rsp}, {Rsp});
        }
        emit(Kind::Branch, inputs, {});
    }

    void splitString() {
        constexpr unsigned SetUpUops = 4; // they read the direction flag
        if (out.flow == Flow::Repeat) {
            emit(Kind::Compute, {Rcx}, {Scratch});
            emit(Kind::Branch, {Scratch}, {});
        }
        for (unsigned i = 0; i < SetUpUops; ++i) {
            emit(Kind::Compute, {i == 0 ? Flags : Immediate}, {Immediate});
        }
        if (out.flow == Flow::Repeat) {
            out.preamble.swap(out.uops);
        }

        Registers pointers;
        for (const Kind kind : {Kind::Load, Kind::Store}) {
            for (const auto *op = ops; op != ops + in.operand_count; ++op) {
                if (op->type == ZYDIS_OPERAND_TYPE_MEMORY && (kind == Kind::Load) == reads(*op)) {
                    const bool copies = kind == Kind::Store && !pointers.empty();
                    pointers.push_back(renamed(op->mem.base));
                    emitAccess(kind, {{pointers.back(), NoSource}, op->size / 8U},
                               copies ? Loaded : NoSource, kind == Kind::Load ? Loaded : NoResult);
                }
            }
        }
        for (const std::uint8_t pointer : pointers) {
            emit(Kind::Compute, {pointer, Immediate}, {pointer});
        }
        if (out.flow == Flow::Repeat) {
            emit(Kind::Compute, {Rcx}, {Rcx});
            emit(Kind::Branch, {Rcx}, {});
        }
    }

    Instruction &out;
    const ZydisDecodedInstruction &in;
    const ZydisDecodedOperand *ops;
    Cost cost;
    Registers inputs;
    Registers outputs;
    std::vector<Access> loads;
    std::vector<Access> stores;
    bool movesStack = false;
    bool isVector = false;
};

} // namespace

Instruction decode(std::uint64_t pc, const std::uint8_t *bytes, std::size_t length) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};

    Instruction instruction;
    instruction.pc = pc;
    instruction.length = length;
    if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, length, &decoded, operands.data()))) {
        Splitter(instruction, decoded, operands.data()).run();
    } else {
        instruction.uops.emplace_back().pc = pc;
    }
    return instruction;
}

const Instruction &interruptEntry() {
    static const Instruction entry = [] {
        Instruction made;
        made.flow = Flow::Far;
        Uop &uop = made.uops.emplace_back();
        uop.latency = InterruptEntryCycles;
        uop.order = Serialising;
        return made;
    }();
    return entry;
}

} // namespace perspective::model
