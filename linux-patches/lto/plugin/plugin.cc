// SPDX-License-Identifier: BSD-3-Clause
// Offers the passes to `opt -passes=`.
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>

#include "pass.hh"

namespace lto {
namespace {

using namespace llvm;

struct Invocation : PassInfoMixin<Invocation> {
    Pass::Body body;
    std::string text;
    FunctionPassManager simplification;

    PreservedAnalyses run(Module &module, ModuleAnalysisManager &manager) {
        auto &analyses = manager.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();
        Context context(text, module, analyses, [&](Function &function) {
            analyses.invalidate(function, PreservedAnalyses::none());
            simplification.run(function, analyses);
        });
        body(module, context);
        context.requireAllUsed();
        context.report("ran as " + text);
        if (verifyModule(module, &errs())) {
            fail(context.name + " has left code that is not valid");
        }
        return PreservedAnalyses::none();
    }

    static bool isRequired() { return true; }
};

bool add(PassBuilder &builder, StringRef text, ModulePassManager &passes) {
    const auto found = Pass::all().find(text.split('<').first.str());
    if (found == Pass::all().end()) {
        return false;
    }
    FunctionPassManager simplification = builder.buildFunctionSimplificationPipeline(
        OptimizationLevel::O2, ThinOrFullLTOPhase::None);
    passes.addPass(Invocation{{}, found->second, text.str(), std::move(simplification)});
    return true;
}

void registerWith(PassBuilder &builder) {
    builder.registerPipelineParsingCallback(
        [&](StringRef text, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
            return add(builder, text, passes);
        });
}

} // namespace
} // namespace lto

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "perspective", "1", lto::registerWith};
}
