// SPDX-License-Identifier: BSD-3-Clause
// The parts of the pass `ghost`.
#pragma once

#include <llvm/IR/Module.h>

namespace ghost {

enum class Method { Mask, Bounds, Lfence, Empx, Spaces };

/** checks.cc: puts a check before each access that could reach ghost memory. */
void checkAccesses(llvm::Module &module, Method method);

/** spaces.cc: sends page-table updates and task switches to the virtual machine's space. */
void callVirtualMachine(llvm::Module &module);

/** Boot code is freed before an application exists, and some of it runs at other addresses. */
bool outlivesBoot(const llvm::Function &function);

/** Whether the pointer is at a constant offset in the function's frame. */
bool isInFrame(const llvm::Value &pointer, const llvm::DataLayout &layout);

/** Ends the link unless the kernel defines it. */
llvm::GlobalVariable &variableNamed(llvm::Module &module, llvm::StringRef name);
llvm::Function &functionNamed(llvm::Module &module, llvm::StringRef name);

} // namespace ghost
