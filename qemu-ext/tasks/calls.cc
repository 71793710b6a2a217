// SPDX-License-Identifier: BSD-3-Clause
// How often each of the kernel's calls went to each target, under a container's view or under any.
#include <map>
#include <utility>

#include <nlohmann/json.hpp>

#include "qemu-ext/tasks/task.hh"

namespace perspective::model {
namespace {

class Calls : public Task {
  public:
    explicit Calls(const Spec &spec) : inDomain(spec.machine.cores), anyView(spec.anyView) {}

    [[nodiscard]] bool wantsAccessesAt(std::uint64_t) const override { return false; }

    void writeMsr(unsigned core, std::uint32_t msr, std::uint64_t value) override {
        inDomain.writeMsr(core, msr, value);
    }

    /** An interrupt that comes with an indirect call looks like its target. */
    void executed(unsigned core, const CodeBlock &block, const std::vector<Access> &,
                  CodeBlock *next) override {
        const Instruction &last = block.instructions.back();
        if (last.flow != Instruction::Flow::Call || isUserAddress(VirtAddr{last.pc}) ||
            !(anyView || inDomain[core])) {
            return;
        }
        if (last.target != 0 || next != nullptr) {
            ++counts[{last.pc, last.target != 0 ? last.target : next->start()}];
        }
    }

    /** Pairs of an edge and its count. An edge is the address of a call, and its target. */
    std::string done(unsigned) override { return nlohmann::json(counts).dump(); }

  private:
    InDomain inDomain;
    const bool anyView;
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> counts;
};

} // namespace

std::unique_ptr<Task> makeCalls(const Spec &spec) { return std::make_unique<Calls>(spec); }

} // namespace perspective::model
