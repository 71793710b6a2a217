// SPDX-License-Identifier: BSD-3-Clause
#include "pass.hh"

namespace {

void renameAll(llvm::Module &module, lto::Context &context) {
    const std::string prefix = context.option("prefix", "");
    const std::string suffix = context.option("suffix");
    for (llvm::Function &function : module) {
        function.setName(prefix + function.getName() + suffix);
    }
}

const lto::Pass registered("rename", renameAll);

} // namespace
