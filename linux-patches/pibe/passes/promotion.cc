// SPDX-License-Identifier: BSD-3-Clause
#include "promotion.hh"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>

#include "sites.hh"

namespace pibe {

using namespace llvm;

namespace {

/** An interrupt straight after a call looks like a target too, but has another type. */
bool isPromotable(const Edge &edge) {
    return edge.target != nullptr && mayGrow(*edge.site->getFunction()) &&
           edge.target->getFunctionType() == edge.site->getFunctionType() &&
           isLegalToPromote(*edge.site, edge.target);
}

MDNode *branchWeights(LLVMContext &context, double taken, double notTaken) {
    const double scale = (1 << 30) / (taken + notTaken);
    return MDBuilder(context).createBranchWeights(taken * scale, notTaken * scale);
}

} // namespace

std::vector<Edge> promote(const std::vector<Edge> &indirect, double budget) {
    DenseMap<const CallInst *, double> stillIndirect;
    for (const Edge &edge : indirect) {
        stillIndirect[edge.site] += edge.count;
    }
    std::vector<Edge> promoted;
    for (const Edge &edge : hottest(indirect, budget)) {
        if (isPromotable(edge)) {
            const double rest = stillIndirect[edge.site] -= edge.count;
            MDNode *weights = branchWeights(edge.site->getContext(), edge.count, rest);
            CallBase &call = promoteCallWithIfThenElse(*edge.site, edge.target, weights);
            promoted.push_back({cast<CallInst>(&call), edge.target, edge.count});
        }
    }
    return promoted;
}

} // namespace pibe
