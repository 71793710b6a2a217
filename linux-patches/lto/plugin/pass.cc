// SPDX-License-Identifier: BSD-3-Clause
#include "pass.hh"

#include <llvm/IR/Constants.h>
#include <llvm/Support/Process.h>

namespace lto {

void fail(const llvm::Twine &message) {
    llvm::errs() << "error: " << message << "\n";
    llvm::sys::Process::Exit(1, /*NoCleanup=*/true);
}

Context::Context(llvm::StringRef invocation, llvm::Module &module,
                 llvm::FunctionAnalysisManager &analyses, Simplifier simplify)
    : name(invocation.split('<').first), analyses(analyses), simplify(std::move(simplify)),
      module(module) {
    llvm::StringRef options = invocation.split('<').second;
    if (invocation.contains('<') && !options.consume_back(">")) {
        fail(invocation + ": want name<key=value;key=value>");
    }
    llvm::SmallVector<llvm::StringRef> settings;
    options.split(settings, ';', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
    for (const llvm::StringRef setting : settings) {
        const auto [key, value] = setting.split('=');
        if (value.empty()) {
            fail(name + ": the option " + key + " has no value");
        }
        if (!given.emplace(key, value).second) {
            fail(name + ": the option " + key + " is given twice");
        }
    }
    unused = given;
}

std::string Context::option(const std::string &key, std::optional<std::string> otherwise) {
    unused.erase(key);
    if (const auto found = given.find(key); found != given.end()) {
        return found->second;
    }
    if (!otherwise) {
        fail(name + ": the option " + key + " is needed");
    }
    return *otherwise;
}

void Context::requireAllUsed() const {
    if (!unused.empty()) {
        fail(name + ": there is no option " + unused.begin()->first);
    }
}

void Context::report(const llvm::Twine &text) {
    llvm::GlobalVariable *file = module.getNamedGlobal("lto_passes");
    if (file == nullptr) { // the module is no kernel
        return;
    }
    const auto *earlier = llvm::dyn_cast<llvm::ConstantDataArray>(file->getInitializer());
    std::string content = earlier ? earlier->getAsString().rtrim('\0').str() : "";
    content += (name + ": " + text + "\n").str();
    const std::uint64_t size = file->getValueType()->getArrayNumElements();
    if (content.size() >= size) {
        fail(name + ": the passes' reports take more than " + llvm::Twine(size) + " bytes");
    }
    content.resize(size);
    file->setInitializer(llvm::ConstantDataArray::getString(module.getContext(), content, false));
}

Pass::Pass(const std::string &name, Body body) {
    if (!all().emplace(name, body).second) {
        fail("two passes are named " + name);
    }
}

std::map<std::string, Pass::Body> &Pass::all() {
    static std::map<std::string, Body> passes;
    return passes;
}

} // namespace lto
