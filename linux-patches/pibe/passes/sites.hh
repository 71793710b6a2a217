// SPDX-License-Identifier: BSD-3-Clause
// The call sites of a module, numbered so that two links of the same bitcode agree.
#pragma once

#include <string>
#include <vector>

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace pibe {

/** A site's number is its index. */
std::vector<llvm::CallInst *> sitesOf(llvm::Module &module);

/** Differs between modules whose sites are not the same. */
std::string fingerprintOf(const llvm::Module &module);

/** Null for an indirect call. */
llvm::Function *calleeOf(const llvm::CallBase &call);

/** False for code that runs before the kernel can be entered, traced or probed. */
bool mayGrow(const llvm::Function &function);

} // namespace pibe
