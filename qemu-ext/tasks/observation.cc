// SPDX-License-Identifier: BSD-3-Clause
// One play of the leak test: runs the wrong path of each kernel branch that the model mispredicts,
// once for each scheme, and notes what reaches the memory system.
#include <optional>
#include <stdexcept>

#include <nlohmann/json.hpp>

#include "qemu-ext/tasks/simulated.hh"
#include "qemu-ext/wrong_path/wrong_path.hh"

namespace perspective::model {
namespace {

using nlohmann::json;

/** What one scheme lets through. A load that it holds is marked, and so is all that waits for it.
 */
class Issuer : public Watcher {
  public:
    Issuer(const FrontEnd &front, Pipeline &pipeline, const WrongPath &path, json &issued)
        : front(front), pipeline(pipeline), path(path), issued(issued) {}

    std::optional<Label> access(const TransientAccess &access) override {
        const MemoryOperand &operand = access.operand;
        const auto kind = operand.loads ? Transmitter::Kind::Load : Transmitter::Kind::Store;
        const Label never{false, false, path.position()};
        if (access.addressLabel.marked != 0) {
            return never;
        }
        const Decision decision = pipeline.judge({kind,
                                                  true,
                                                  {access.pc},
                                                  {access.address},
                                                  operand.size,
                                                  access.addressLabel.speculative,
                                                  front.hasCached(access.address)});
        if (decision.mustWait()) {
            return never;
        }
        if (!decision.leavesNoTrace) {
            issued.push_back({access.pc, access.address, operand.loads && access.mapped});
        }
        Label loaded = access.mapped ? access.stored.value_or(Label{}) : never;
        loaded.speculative = true;
        return loaded;
    }

    bool markedBranch(std::uint64_t pc, Label label) override {
        const Transmitter branch{Transmitter::Kind::Branch, true, {pc}, {}, 1, label.speculative};
        return label.marked == 0 && !pipeline.judge(branch).mustWait();
    }

  private:
    const FrontEnd &front;
    Pipeline &pipeline;
    const WrongPath &path;
    json &issued;
};

json entriesOf(const ViewCache &cache) {
    auto entries = json::array();
    cache.forEach([&](const Block &block, const Bits &bits) {
        entries.push_back({block.view, block.number, bits});
    });
    return entries;
}

class Observation : public Simulated {
  public:
    Observation(const Spec &spec, const Guest &guest)
        : Simulated(spec, guest), guest(guest), path(guest.ram, spec.machine.robEntries),
          seen(spec.defences.size(), {{"transient", json::array()}}) {}

    void executed(unsigned core, const CodeBlock &block, const std::vector<Access> &accesses,
                  CodeBlock *next) override {
        if (ended) {
            return;
        }
        for (const Access &access : accesses) {
            committed = (committed ^ access.pc ^ access.address << 1) * 0x100000001b3;
        }
        simulation.executed(core, block, accesses, next);
        const std::uint64_t guess = simulation.frontEnd(core).takeWrongGuess();
        const std::uint64_t branch = block.instructions.back().pc;
        if (guess == 0 || next == nullptr || isUserAddress(VirtAddr{branch})) {
            return;
        }
        const CpuState state = guest.cpu();
        for (unsigned scheme = 0; scheme < seen.size(); ++scheme) {
            Issuer issuer(simulation.frontEnd(core), simulation.pipeline(core, scheme), path,
                          seen[scheme]["transient"]);
            path.run(state, branch, next->start(), guess, {}, issuer);
        }
    }

    void marker(unsigned, bool begins, std::uint64_t) override {
        for (unsigned scheme = 0; !begins && !ended && scheme < seen.size(); ++scheme) {
            seen[scheme]["committed"] = committed;
            seen[scheme]["clocks"] = simulation.read(scheme).clocks;
            for (unsigned core = 0; core < spec.machine.cores; ++core) {
                const ViewUnit &views = simulation.pipeline(core, scheme).guard().views();
                seen[scheme]["view_caches"].push_back(entriesOf(views.isvCache()));
                seen[scheme]["view_caches"].push_back(entriesOf(views.dsvCache()));
            }
        }
        ended |= !begins;
    }

    /** For each scheme, a Seen of perspective_sim/engines/qemu/observing.py. */
    std::string done(unsigned) override {
        if (!ended) {
            throw std::runtime_error("the guest did not finish its play");
        }
        return json(seen).dump();
    }

  private:
    const Guest guest;
    WrongPath path;
    std::vector<json> seen;      // by scheme
    std::uint64_t committed = 0; // a hash of the real path's accesses
    bool ended = false;
};

} // namespace

std::unique_ptr<Task> makeObservation(const Spec &spec, const Guest &guest) {
    return std::make_unique<Observation>(spec, guest);
}

} // namespace perspective::model
