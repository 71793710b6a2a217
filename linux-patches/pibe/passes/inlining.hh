// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/PassManager.h>

#include "profile.hh"

namespace pibe {

struct Rules {
    double budget;      // rule 1: the percentage of all direct calls to try
    double callerLimit; // rule 2, in the units of LLVM's inline cost
    double calleeLimit; // rule 3
    double laxBudget;   // rules 2 and 3 do not apply within this percentage
    double stackLimit;  // bytes of one function's variables
};

struct Inlined {
    llvm::SetVector<llvm::Function *> callers;
    unsigned sites = 0;
    // The counts of the calls that were inlined, and of those that were left, by the reason.
    double weight = 0;
    double callerTooLarge = 0;
    double calleeTooLarge = 0;
    double forbidden = 0;
};

/** Inlines the hottest call that is left, over and over. */
Inlined inlineHottest(const Profile &profile, const Rules &rules,
                      llvm::FunctionAnalysisManager &analyses);

} // namespace pibe
