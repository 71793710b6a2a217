// SPDX-License-Identifier: BSD-3-Clause
// The pass pibe: it takes the hottest indirect calls and returns away, so that few are left for
// the hardening to slow down. docs/defences/pibe.md has its options.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include "inlining.hh"
#include "pass.hh"
#include "promotion.hh"

namespace pibe {
namespace {

using namespace llvm;

double number(lto::Context &context, const std::string &key, const char *usual, double most) {
    const std::string text = context.option(key, usual);
    double value = 0;
    if (!to_float(text, value) || !(value >= 0 && value <= most)) {
        lto::fail(formatv("pibe: {0} is {1}: want a number from 0 to {2:f0}", key, text, most));
    }
    return value;
}

/** A removal may leave further functions unused. */
void removeUnusedFunctions(Module &module, FunctionAnalysisManager &analyses) {
    for (bool removed = true; removed;) {
        removed = false;
        for (Function &function : make_early_inc_range(module)) {
            if (function.hasLocalLinkage() && function.isDefTriviallyDead()) {
                analyses.clear(function, function.getName());
                function.eraseFromParent();
                removed = true;
            }
        }
    }
}

void optimise(Module &module, lto::Context &context) {
    constexpr double all = 100;
    constexpr double large = 1e9;
    const double promotionBudget = number(context, "promote", "99.9999", all);
    const Rules rules{
        number(context, "inline", "99.9999", all), number(context, "caller", "12000", large),
        number(context, "callee", "3000", large),  number(context, "lax", "0", all),
        number(context, "stack", "2048", large),
    };
    Profile profile = readProfile(context.option("profile", "../pibe.profile"), module);

    const std::vector<Edge> promoted = promote(profile.indirect, promotionBudget);
    context.report(formatv("promoted {0} of {1} targets, with {2:f0} of {3:f0} calls",
                           promoted.size(), profile.indirect.size(), weightOf(promoted),
                           weightOf(profile.indirect)));
    append_range(profile.direct, promoted);

    const Inlined inlined = inlineHottest(profile, rules, context.analyses);
    context.report(formatv("inlined {0} sites, with {1:f0} calls; left {2:f0} for the caller's "
                           "size, {3:f0} for the callee's, and {4:f0} as forbidden",
                           inlined.sites, inlined.weight, inlined.callerTooLarge,
                           inlined.calleeTooLarge, inlined.forbidden));

    // First, so that no time goes to functions that are now wholly inside others.
    removeUnusedFunctions(module, context.analyses);
    for (Function &function : module) {
        if (inlined.callers.contains(&function)) {
            context.simplify(function);
        }
    }
    removeUnusedFunctions(module, context.analyses);
}

const lto::Pass registered("pibe", optimise);

} // namespace
} // namespace pibe
