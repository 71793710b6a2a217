// SPDX-License-Identifier: BSD-3-Clause
// The pass pibe-mark, for the kernel that is profiled. Ahead of each call it puts a no-op that
// holds the site's number, by which ../lift-profile maps addresses back to the bitcode.
#include <llvm/IR/InlineAsm.h>

#include "pass.hh"
#include "sites.hh"

namespace pibe {
namespace {

using namespace llvm;

// nopl NUMBER(%rax,%rax,2) and nopl NUMBER(%rax,%rax,4), which no compiler pads with.
constexpr const char *directMark = ".byte 0x0f, 0x1f, 0x84, 0x40; .long ";
constexpr const char *indirectMark = ".byte 0x0f, 0x1f, 0x84, 0x80; .long ";

void mark(Module &module, lto::Context &context) {
    context.report("build " + fingerprintOf(module));
    FunctionType *plain = FunctionType::get(Type::getVoidTy(module.getContext()), false);
    unsigned number = 0;
    for (CallInst *call : sitesOf(module)) {
        const std::string code =
            (call->isIndirectCall() ? indirectMark : directMark) + std::to_string(number++);
        CallInst::Create(InlineAsm::get(plain, code, "", /*hasSideEffects=*/true), "", call);
        // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): its block owns the mark
        if (call->isIndirectCall() && !call->isMustTailCall()) {
            // So that it stays a call of its own, and the first after its mark.
            call->setTailCallKind(CallInst::TCK_NoTail);
            call->addFnAttr(Attribute::NoMerge);
        }
    }
}

const lto::Pass registered("pibe-mark", mark);

} // namespace
} // namespace pibe
