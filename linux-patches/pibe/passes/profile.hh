// SPDX-License-Identifier: BSD-3-Clause
// How often each call edge was taken, and choosing the hottest.
#pragma once

#include <string>
#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

namespace pibe {

struct Edge {
    llvm::CallInst *site;
    llvm::Function *target; // null if the module does not know it
    double count;
};

struct Profile {
    std::vector<Edge> direct;
    std::vector<Edge> indirect;
    llvm::DenseMap<const llvm::Function *, double> entries;
};

/** A file of ../lift-profile's. It ends the link if that is of another build. */
Profile readProfile(const std::string &path, llvm::Module &module);

double weightOf(const std::vector<Edge> &edges);

/** The fewest edges that have that percentage of all counts, the hottest first. */
std::vector<Edge> hottest(std::vector<Edge> edges, double budget);

} // namespace pibe
