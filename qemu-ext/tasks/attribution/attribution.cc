// SPDX-License-Identifier: BSD-3-Clause
// Where one scheme's cycles and holds arise, inside the timed regions.
#include <map>
#include <tuple>

#include <nlohmann/json.hpp>

#include "qemu-ext/tasks/attribution/call_tree.hh"
#include "qemu-ext/tasks/attribution/data_namer.hh"
#include "qemu-ext/tasks/simulated.hh"

namespace perspective::model {
namespace {

using nlohmann::json;

const char *nameOf(Cause cause) {
    return std::find_if(CounterTable.begin(), CounterTable.end(),
                        [&](const CounterInfo &info) { return info.field == cause; })
        ->name;
}

class Attribution : public Simulated {
  public:
    Attribution(const Spec &spec, const Guest &guest)
        : Simulated(spec, guest), ram(guest.ram), tree(spec.machine.cores) {
        for (unsigned core = 0; core < spec.machine.cores; ++core) {
            simulation.pipeline(core, 0).onHold = [this, core](const Transmitter &transmitter,
                                                               Cause cause, Cycle cycles) {
                held(core, transmitter, cause, cycles);
            };
        }
    }

    void executed(unsigned core, const CodeBlock &block, const std::vector<Access> &accesses,
                  CodeBlock *next) override {
        const bool user = isUserAddress(VirtAddr{block.start()});
        if (user) {
            tree.leftKernel(core);
        }
        const Cycle before = simulation.pipeline(core, 0).now();
        simulation.executed(core, block, accesses, next);
        const Cycle after = simulation.pipeline(core, 0).now();
        if (openRegions != 0) {
            cycles[{tree.at(core), user ? 0 : block.start()}] += after - before;
        }
        const Instruction &last = block.instructions.back();
        if (user || accesses.empty() || accesses.back().pc != last.pc) {
            return;
        }
        if (last.flow == Instruction::Flow::Call) {
            tree.called(core, last.pc, accesses.back().address);
        } else if (last.flow == Instruction::Flow::Return) {
            tree.returned(core, accesses.back().address);
        }
    }

    void marker(unsigned core, bool begins, std::uint64_t) override {
        simulation.marker(core);
        openRegions += begins ? 1 : -1;
    }

    /** A Samples of perspective_sim/studies/profile/samples.py. */
    std::string done(unsigned) override {
        json all{{"calls", tree.calls}, {"cycles", json::array()}, {"holds", json::array()}};
        for (const auto &[place, count] : cycles) {
            all["cycles"].push_back({place.first, place.second, count});
        }
        for (const auto &[place, total] : holds) {
            const auto &[node, pc, cause, data] = place;
            all["holds"].push_back({node, pc, cause, data.kind, data.address, data.name, data.owned,
                                    total.count, total.cycles});
        }
        return all.dump();
    }

  private:
    struct Total {
        std::uint64_t count = 0;
        Cycle cycles = 0;
    };

    void held(unsigned core, const Transmitter &transmitter, Cause cause, Cycle waited) {
        if (openRegions == 0) {
            return;
        }
        const DataNamer namer(ram, spec.layout, spec.machine.cores,
                              simulation.frontEnd(core).pageTable(), registers);
        const Data data = transmitter.kind == Transmitter::Kind::Branch
                              ? Data{"other", 0, "a branch"}
                              : namer.name(transmitter.address.value);
        Total &total = holds[{tree.at(core), transmitter.pc.value, nameOf(cause), data}];
        ++total.count;
        total.cycles += waited;
    }

    const GuestRam ram;
    const Registers &registers = simulation.pipeline(0, 0).guard().views().registers();
    CallTree tree;
    int openRegions = 0;
    std::map<std::pair<CallTree::Node, std::uint64_t>, Cycle> cycles;
    std::map<std::tuple<CallTree::Node, std::uint64_t, std::string, Data>, Total> holds;
};

} // namespace

std::unique_ptr<Task> makeAttribution(const Spec &spec, const Guest &guest) {
    return std::make_unique<Attribution>(spec, guest);
}

} // namespace perspective::model
