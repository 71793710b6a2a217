// SPDX-License-Identifier: BSD-3-Clause
// The memory that an instruction reaches.
#pragma once

#include <vector>

#include <llvm/IR/Instruction.h>

namespace ghost {

struct Access {
    llvm::Use *pointer;
    bool reads;
    llvm::Use *length = nullptr; // of a copy or a fill
};

/** What it reads comes last. An access through %gs, or a prefetch, is left out. */
std::vector<Access> accessesOf(llvm::Instruction &instruction);

} // namespace ghost
