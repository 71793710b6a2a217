// SPDX-License-Identifier: BSD-3-Clause
#include "inlining.hh"

#include <map>

#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "sites.hh"

namespace pibe {

using namespace llvm;

namespace {

// A call's count is metadata, so that inlining copies it.
constexpr const char *countKind = "pibe.count";

void setCount(CallBase &call, double count) {
    LLVMContext &context = call.getContext();
    Constant *value = ConstantFP::get(Type::getDoubleTy(context), count);
    call.setMetadata(countKind, MDNode::get(context, ConstantAsMetadata::get(value)));
}

double countOf(const CallBase &call) {
    const MDNode *node = call.getMetadata(countKind);
    return node != nullptr
               ? mdconst::extract<ConstantFP>(node->getOperand(0))->getValue().convertToDouble()
               : 0;
}

double countOfColdest(const std::vector<Edge> &edges) {
    return edges.empty() ? HUGE_VAL : edges.back().count;
}

struct Size {
    double cost = 0;
    double stack = 0; // Variables of calls that do not nest share their room.
};

double costOfCall(const CallBase &call) {
    return InlineConstants::getInstrCost() * (1.0 + call.arg_size());
}

Size measure(const Function &function, const TargetTransformInfo &target) {
    Size size;
    for (const Instruction &instruction : instructions(function)) {
        if (const auto *variable = dyn_cast<AllocaInst>(&instruction)) {
            const auto bytes = variable->getAllocationSize(function.getParent()->getDataLayout());
            size.stack += bytes ? bytes->getFixedValue() : 0;
        } else if (isa<CallBase>(instruction) && !isa<IntrinsicInst>(instruction)) {
            size.cost += costOfCall(cast<CallBase>(instruction));
        } else if (target.getInstructionCost(&instruction,
                                             TargetTransformInfo::TCK_SizeAndLatency) !=
                   TargetTransformInfo::TCC_Free) {
            size.cost += InlineConstants::getInstrCost();
        }
    }
    return size;
}

struct Candidate {
    CallBase *call;
    double stack; // in use at the call
    /** The functions that it is inside of, and so must not inline again. */
    SmallVector<const Function *> within;
};

class Inliner {
  public:
    Inliner(const Profile &profile, const Rules &rules, FunctionAnalysisManager &analyses)
        : profile(profile), rules(rules), analyses(analyses) {}

    Inlined run() {
        // Calls into assembly, static calls among them, take nothing of the budget.
        std::vector<Edge> edges;
        copy_if(profile.direct, std::back_inserter(edges),
                [](const Edge &edge) { return edge.target && !edge.target->isDeclaration(); });
        const std::vector<Edge> hot = hottest(edges, rules.budget);
        hotFrom = countOfColdest(hot);
        laxFrom = countOfColdest(hottest(edges, rules.laxBudget));
        for (const Edge &edge : hot) {
            Function *caller = edge.site->getFunction();
            setCount(*edge.site, edge.count);
            queue.emplace(edge.count, Candidate{edge.site, sizeOf(*caller).stack, {caller}});
        }
        while (!queue.empty()) {
            const auto next = queue.extract(queue.begin());
            consider(next.mapped(), next.key());
        }
        return done;
    }

  private:
    Size &sizeOf(Function &function) {
        const auto [place, isNew] = sizes.try_emplace(&function);
        if (isNew) {
            place->second = measure(function, analyses.getResult<TargetIRAnalysis>(function));
        }
        return place->second;
    }

    bool isAllowed(const Candidate &candidate, Function &caller, Function &callee) {
        return mayGrow(caller) && !candidate.call->isNoInline() &&
               !callee.hasFnAttribute(Attribute::NoInline) && !callee.isInterposable() &&
               (!callee.hasSection() || callee.getSection() == caller.getSection()) &&
               callee.getFunctionType() == candidate.call->getFunctionType() &&
               !is_contained(candidate.within, &callee) &&
               candidate.stack + sizeOf(callee).stack <= rules.stackLimit &&
               AttributeFuncs::areInlineCompatible(caller, callee) &&
               analyses.getResult<TargetIRAnalysis>(callee).areInlineCompatible(&caller, &callee) &&
               isInlineViable(callee).isSuccess();
    }

    void consider(const Candidate &candidate, double count) {
        Function &caller = *candidate.call->getFunction();
        Function &callee = *calleeOf(*candidate.call);
        if (!isAllowed(candidate, caller, callee)) {
            done.forbidden += count;
        } else if (count < laxFrom && sizeOf(callee).cost > rules.calleeLimit) {
            done.calleeTooLarge += count;
        } else if (count < laxFrom && sizeOf(caller).cost > rules.callerLimit) {
            done.callerTooLarge += count;
        } else {
            inlineCall(candidate, count, caller, callee);
        }
    }

    void inlineCall(const Candidate &candidate, double count, Function &caller, Function &callee) {
        const double addedCost = sizeOf(callee).cost - costOfCall(*candidate.call);
        candidate.call->setCalledFunction(&callee); // in place of an alias
        InlineFunctionInfo copied;
        if (!InlineFunction(*candidate.call, copied, /*MergeAttributes=*/true).isSuccess()) {
            done.forbidden += count;
            return;
        }
        done.callers.insert(&caller);
        done.sites++;
        done.weight += count;

        Candidate inner{nullptr, candidate.stack + sizeOf(callee).stack, candidate.within};
        inner.within.push_back(&callee);
        sizeOf(caller).cost += addedCost;
        sizeOf(caller).stack = std::max(sizeOf(caller).stack, inner.stack);

        const double share = count / std::max(count, profile.entries.lookup(&callee));
        for (CallBase *call : copied.InlinedCallSites) {
            const double scaled = countOf(*call) * share;
            if (scaled > 0) {
                setCount(*call, scaled);
            }
            if (scaled >= hotFrom) {
                inner.call = call;
                queue.emplace(scaled, inner);
            }
        }
    }

    const Profile &profile;
    const Rules &rules;
    FunctionAnalysisManager &analyses;
    double hotFrom = 0;
    double laxFrom = 0;
    std::map<const Function *, Size> sizes;
    std::multimap<double, Candidate, std::greater<>> queue; // equal counts in order of arrival
    Inlined done;
};

} // namespace

Inlined inlineHottest(const Profile &profile, const Rules &rules,
                      FunctionAnalysisManager &analyses) {
    return Inliner(profile, rules, analyses).run();
}

} // namespace pibe
