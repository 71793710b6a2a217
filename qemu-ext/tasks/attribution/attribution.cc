// SPDX-License-Identifier: BSD-3-Clause
// Where one scheme's cycles and holds arise, inside the timed regions.
#include <map>
#include <tuple>

#include <nlohmann/json.hpp>

#include "qemu-ext/tasks/attribution/call_tree.hh"
#include "qemu-ext/tasks/attribution/data_namer.hh"
#include "qemu-ext/tasks/attribution/switch_log.hh"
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
        : Simulated(spec, guest), ram(guest.ram), cpu(guest.cpu), tree(spec.machine.cores),
          switches(spec.machine.cores) {
        for (unsigned core = 0; core < spec.machine.cores; ++core) {
            simulation.pipeline(core, 0).onHold = [this, core](const Transmitter &transmitter,
                                                               Cause cause, Cycle cycles) {
                held(core, transmitter, cause, cycles);
            };
        }
    }

    void writeMsr(unsigned core, std::uint32_t msr, std::uint64_t value) override {
        Simulated::writeMsr(core, msr, value);
        switches.writeMsr(core, msr, value);
    }

    void writeCr3(unsigned core, std::uint64_t value) override {
        Simulated::writeCr3(core, value);
        switches.wroteCr3(core);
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
        if (next != nullptr && switchedPc != 0) {
            followSwitches(core, next->start());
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
        switches.addTo(all);
        return all.dump();
    }

  private:
    struct Total {
        std::uint64_t count = 0;
        Cycle cycles = 0;
    };

    Data dataAt(unsigned core, std::uint64_t address) {
        const std::uint64_t cr3 = simulation.frontEnd(core).pageTable();
        return DataNamer(ram, spec.layout, spec.machine.cores, cr3, registers).name(address);
    }

    void followSwitches(unsigned core, std::uint64_t pc) {
        enum Register : std::uint8_t { Rax = 0, Rdx = 2, Rsi = 6, Rdi = 7 };
        if (pc == systemCallPc) {
            switches.callBegan(core, cpu().general[Rax], openRegions != 0);
        } else if (pc == switchedPc) {
            const auto general = cpu().general;
            switches.explained(core, general[Rdi], general[Rsi], dataAt(core, general[Rdx]));
        } else if (isUserAddress(VirtAddr{pc})) {
            switches.leftKernel(core);
        }
    }

    void held(unsigned core, const Transmitter &transmitter, Cause cause, Cycle waited) {
        if (openRegions == 0) {
            return;
        }
        const Data data = transmitter.kind == Transmitter::Kind::Branch
                              ? Data{"other", 0, "a branch"}
                              : dataAt(core, transmitter.address.value);
        Total &total = holds[{tree.at(core), transmitter.pc.value, nameOf(cause), data}];
        ++total.count;
        total.cycles += waited;
    }

    const GuestRam ram;
    const std::function<CpuState()> cpu;
    const std::uint64_t systemCallPc = spec.layout.at("system_call");
    const std::uint64_t switchedPc = spec.layout.at("switched"); // 0 if the kernel never does
    const Registers &registers = simulation.pipeline(0, 0).guard().views().registers();
    CallTree tree;
    SwitchLog switches;
    int openRegions = 0;
    std::map<std::pair<CallTree::Node, std::uint64_t>, Cycle> cycles;
    std::map<std::tuple<CallTree::Node, std::uint64_t, std::string, Data>, Total> holds;
};

} // namespace

std::unique_ptr<Task> makeAttribution(const Spec &spec, const Guest &guest) {
    return std::make_unique<Attribution>(spec, guest);
}

} // namespace perspective::model
