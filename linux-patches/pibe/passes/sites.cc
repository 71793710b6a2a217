// SPDX-License-Identifier: BSD-3-Clause
#include "sites.hh"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/MD5.h>

namespace pibe {

using namespace llvm;

std::vector<CallInst *> sitesOf(Module &module) {
    std::vector<CallInst *> sites;
    for (Function &function : module) {
        for (Instruction &instruction : instructions(function)) {
            auto *call = dyn_cast<CallInst>(&instruction);
            if (call != nullptr && !call->isInlineAsm() && !isa<IntrinsicInst>(call)) {
                sites.push_back(call);
            }
        }
    }
    return sites;
}

std::string fingerprintOf(const Module &module) {
    MD5 hash;
    for (const Function &function : module) {
        hash.update(function.getName());
        for (const Instruction &instruction : instructions(function)) {
            hash.update(instruction.getOpcodeName());
            if (const auto *call = dyn_cast<CallBase>(&instruction)) {
                const Function *callee = calleeOf(*call);
                hash.update(callee != nullptr ? callee->getName() : "*");
            }
        }
    }
    return hash.final().digest().str().str();
}

Function *calleeOf(const CallBase &call) {
    return dyn_cast<Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
}

bool mayGrow(const Function &function) {
    const StringRef delicate[] = {".cpuidle.text", ".entry.text", ".head.text", ".kprobes.text",
                                  ".noinstr.text"};
    return !is_contained(delicate, function.getSection()) && !function.hasOptNone();
}

} // namespace pibe
