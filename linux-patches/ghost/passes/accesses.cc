// SPDX-License-Identifier: BSD-3-Clause
#include "accesses.hh"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>

namespace ghost {
namespace {

/** Linux's atomics, bit operations and inlined user accesses are all assembly of this kind. */
std::vector<Access> memoryOperands(llvm::CallBase &call, const llvm::InlineAsm &assembly) {
    const llvm::StringRef text = assembly.getAsmString();
    if (text.contains("%gs") || text.contains("prefetch")) {
        return {};
    }
    std::vector<Access> accesses;
    unsigned argument = 0;
    for (const llvm::InlineAsm::ConstraintInfo &constraint : assembly.ParseConstraints()) {
        if (constraint.isIndirect) {
            // Linux declares some operands as outputs that the instruction reads too.
            accesses.push_back({&call.getArgOperandUse(argument), true});
        }
        argument += constraint.hasArg() ? 1 : 0;
    }
    return accesses;
}

bool callsOneOf(const llvm::CallBase &call, std::initializer_list<llvm::StringRef> names) {
    const llvm::Function *callee = call.getCalledFunction();
    return callee != nullptr && llvm::is_contained(names, callee->getName().ltrim('_'));
}

std::vector<Access> ofCall(llvm::CallBase &call) {
    if (const auto *assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
        return memoryOperands(call, *assembly);
    }
    const auto argument = [&](unsigned number) { return &call.getArgOperandUse(number); };
    if (llvm::isa<llvm::MemTransferInst>(call) || callsOneOf(call, {"memcpy", "memmove"})) {
        return {{argument(0), false, argument(2)}, {argument(1), true, argument(2)}};
    }
    if (llvm::isa<llvm::MemSetInst>(call) || callsOneOf(call, {"memset"})) {
        return {{argument(0), false, argument(2)}};
    }
    // The kernel's own has checks, but code generation may put loads in the call's place.
    if (callsOneOf(call, {"memcmp", "bcmp"}) && llvm::isa<llvm::Constant>(argument(2)->get())) {
        return {{argument(0), true}, {argument(1), true}};
    }
    if (llvm::isa<llvm::VACopyInst>(call)) {
        return {{argument(0), false}, {argument(1), true}};
    }
    std::vector<Access> copied;
    for (unsigned number = 0; number < call.arg_size(); ++number) {
        if (call.isByValArgument(number)) {
            copied.push_back({argument(number), true});
        }
    }
    return copied;
}

} // namespace

std::vector<Access> accessesOf(llvm::Instruction &instruction) {
    if (llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
        return {{&instruction.getOperandUse(0), true}};
    }
    if (llvm::isa<llvm::StoreInst>(instruction)) {
        return {{&instruction.getOperandUse(llvm::StoreInst::getPointerOperandIndex()), false}};
    }
    auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call != nullptr ? ofCall(*call) : std::vector<Access>{};
}

} // namespace ghost
