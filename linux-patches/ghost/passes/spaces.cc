// SPDX-License-Identifier: BSD-3-Clause
// Linux's page-table accessors are inlined everywhere, so their line information identifies them.
// That spares the kernel a change to pgtable.h, after which it could share no bitcode.
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "accesses.hh"
#include "ghost.hh"
#include "pass.hh"

namespace ghost {
namespace {

/** The virtual machine's operation for the accessor that this came from, or "". */
llvm::StringRef operationOf(const llvm::Instruction &instruction) {
    const auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const bool storesEntry = store != nullptr && store->isVolatile() &&
                             store->getValueOperand()->getType()->isIntegerTy(64);
    const bool isAtomic = call != nullptr && call->isInlineAsm();
    for (const llvm::DILocation *at = instruction.getDebugLoc(); at != nullptr;
         at = at->getInlinedAt()) {
        const llvm::StringRef name = at->getScope()->getSubprogram()->getName();
        if (storesEntry && llvm::is_contained<llvm::StringRef>({"native_set_pte", "native_set_pmd",
                                                                "native_set_pud", "native_set_p4d",
                                                                "native_set_pgd"},
                                                               name)) {
            return "ghost_vm_store";
        }
        if (isAtomic &&
            (name == "native_ptep_get_and_clear" || name == "native_pmdp_get_and_clear")) {
            return "ghost_vm_clear";
        }
        if (isAtomic && name == "ptep_set_wrprotect") {
            return "ghost_vm_write_protect";
        }
    }
    return "";
}

llvm::CallInst *callBefore(llvm::Instruction &place, llvm::StringRef name,
                           llvm::ArrayRef<llvm::Value *> arguments) {
    llvm::Function &callee = functionNamed(*place.getModule(), name);
    llvm::CallInst *call = llvm::IRBuilder<>(&place).CreateCall(&callee, arguments);
    call->setCallingConv(callee.getCallingConv());
    if (llvm::DISubprogram *caller = place.getFunction()->getSubprogram();
        caller != nullptr && !call->getDebugLoc()) {
        call->setDebugLoc(llvm::DILocation::get(place.getContext(), 0, 0, caller));
    }
    return call;
}

/** Whether it was an update of a page table. */
bool replaceUpdate(llvm::Instruction &instruction) {
    const llvm::StringRef operation = operationOf(instruction);
    const std::vector<Access> accesses = accessesOf(instruction);
    if (operation.empty() || accesses.empty() ||
        isInFrame(**accesses.front().pointer, instruction.getModule()->getDataLayout())) {
        return false;
    }
    std::vector<llvm::Value *> arguments = {accesses.front().pointer->get()};
    if (auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
        arguments.push_back(store->getValueOperand());
    }
    llvm::CallInst *call = callBefore(instruction, operation, arguments);
    if (!instruction.use_empty()) {
        instruction.replaceAllUsesWith(call);
    }
    instruction.eraseFromParent();
    return true;
}

} // namespace

void callVirtualMachine(llvm::Module &module) {
    bool found = false;
    for (llvm::Function &function : llvm::make_filter_range(module, outlivesBoot)) {
        for (llvm::Instruction &each : llvm::make_early_inc_range(llvm::instructions(function))) {
            found |= replaceUpdate(each);
        }
    }
    if (!found) {
        lto::fail("ghost: no page-table update was found: the kernel needs line information (-g1)");
    }
    llvm::BasicBlock &switching = functionNamed(module, "__switch_to").getEntryBlock();
    callBefore(*switching.getFirstNonPHIOrDbgOrAlloca(), "ghost_vm_visit", {});
}

} // namespace ghost
