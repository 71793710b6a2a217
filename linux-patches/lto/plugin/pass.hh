// SPDX-License-Identifier: BSD-3-Clause
// What a pass over the whole kernel needs of the plugin.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>

namespace lto {

/** Ends the link with that message. */
[[noreturn]] void fail(const llvm::Twine &message);

/** One run of a pass, which a scheme asks for as `name<key=value;key=value>`. */
class Context {
  public:
    using Simplifier = std::function<void(llvm::Function &)>;

    Context(llvm::StringRef invocation, llvm::Module &module,
            llvm::FunctionAnalysisManager &analyses, Simplifier simplify);

    /** Without a default, the scheme must give it. */
    std::string option(const std::string &key, std::optional<std::string> otherwise = std::nullopt);
    /** Fails if the scheme gave an option that the pass did not ask for. */
    void requireAllUsed() const;

    /** Adds the line `name: text` to the kernel's /sys/kernel/lto_passes. */
    void report(const llvm::Twine &text);

    const std::string name;
    llvm::FunctionAnalysisManager &analyses;
    /** What -O2 does to a function after inlining into it. */
    const Simplifier simplify;

  private:
    llvm::Module &module;
    std::map<std::string, std::string> given;
    std::map<std::string, std::string> unused;
};

/** A constant of this type makes a pass known. */
struct Pass {
    using Body = void (*)(llvm::Module &, Context &);

    Pass(const std::string &name, Body body);

    static std::map<std::string, Body> &all();
};

} // namespace lto
