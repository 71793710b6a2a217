// SPDX-License-Identifier: BSD-3-Clause
// ghost<method=mask|bounds|lfence|empx|spaces>: keeps the kernel out of ghost memory.
#include "ghost.hh"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

#include "pass.hh"

namespace ghost {
namespace {

Method methodNamed(const std::string &name) {
    const std::map<std::string, Method> methods = {{"mask", Method::Mask},
                                                   {"bounds", Method::Bounds},
                                                   {"lfence", Method::Lfence},
                                                   {"empx", Method::Empx},
                                                   {"spaces", Method::Spaces}};
    const auto found = methods.find(name);
    if (found == methods.end()) {
        lto::fail("ghost: the method is mask, bounds, lfence, empx or spaces, and not " + name);
    }
    return found->second;
}

/** The kernel hands out no ghost memory until it knows that something protects it. */
void tellKernel(llvm::Module &module, std::string method) {
    llvm::GlobalVariable &told = variableNamed(module, "ghost_method");
    if (!told.getInitializer()->isNullValue()) {
        lto::fail("ghost: a kernel has one method, and the pass has run already");
    }
    method.resize(told.getValueType()->getArrayNumElements());
    told.setInitializer(llvm::ConstantDataArray::getString(module.getContext(), method, false));
}

void protect(llvm::Module &module, lto::Context &context) {
    const std::string name = context.option("method");
    const Method method = methodNamed(name);
    tellKernel(module, name);
    if (method == Method::Spaces) {
        callVirtualMachine(module);
    } else {
        checkAccesses(module, method);
    }
}

[[noreturn]] void lacks(llvm::StringRef name) {
    lto::fail("ghost: the kernel does not define " + name + ": does it have CONFIG_GHOST?");
}

const lto::Pass registered("ghost", protect);

} // namespace

bool outlivesBoot(const llvm::Function &function) {
    const llvm::StringRef section = function.getSection();
    return section != ".init.text" && section != ".head.text";
}

bool isInFrame(const llvm::Value &pointer, const llvm::DataLayout &layout) {
    llvm::APInt offset(layout.getIndexTypeSizeInBits(pointer.getType()), 0);
    const auto *slot = llvm::dyn_cast<llvm::AllocaInst>(
        pointer.stripAndAccumulateConstantOffsets(layout, offset, /*AllowNonInbounds=*/true));
    return slot != nullptr && slot->isStaticAlloca() && offset.isSignedIntN(24);
}

llvm::GlobalVariable &variableNamed(llvm::Module &module, llvm::StringRef name) {
    llvm::GlobalVariable *variable = module.getNamedGlobal(name);
    if (variable == nullptr || !variable->hasInitializer()) {
        lacks(name);
    }
    return *variable;
}

llvm::Function &functionNamed(llvm::Module &module, llvm::StringRef name) {
    llvm::Function *function = module.getFunction(name);
    if (function == nullptr || function->isDeclaration()) {
        lacks(name);
    }
    return *function;
}

} // namespace ghost
