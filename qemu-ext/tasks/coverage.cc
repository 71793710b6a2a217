// SPDX-License-Identifier: BSD-3-Clause
// How often each kernel instruction ran under a container's view, or under any.
#include <map>
#include <unordered_map>

#include <nlohmann/json.hpp>

#include "qemu-ext/tasks/task.hh"

namespace perspective::model {
namespace {

class Coverage : public Task {
  public:
    explicit Coverage(const Spec &spec) : inDomain(spec.machine.cores), anyView(spec.anyView) {}

    [[nodiscard]] bool wantsAccessesAt(std::uint64_t) const override { return false; }

    void writeMsr(unsigned core, std::uint32_t msr, std::uint64_t value) override {
        inDomain.writeMsr(core, msr, value);
    }

    /** A block that a fault cuts short counts whole. */
    void executed(unsigned core, const CodeBlock &block, const std::vector<Access> &,
                  CodeBlock *) override {
        if ((anyView || inDomain[core]) && !isUserAddress(VirtAddr{block.start()})) {
            ++runs[&block];
        }
    }

    /** Pairs of an address and its count. */
    std::string done(unsigned) override {
        std::map<std::uint64_t, std::uint64_t> counts;
        for (const auto &[block, count] : runs) {
            for (const Instruction &instruction : block->instructions) {
                counts[instruction.pc] += count;
            }
        }
        return nlohmann::json(counts).dump();
    }

  private:
    InDomain inDomain;
    const bool anyView;
    std::unordered_map<const CodeBlock *, std::uint64_t> runs;
};

} // namespace

std::unique_ptr<Task> makeCoverage(const Spec &spec) { return std::make_unique<Coverage>(spec); }

} // namespace perspective::model
