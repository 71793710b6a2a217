// SPDX-License-Identifier: BSD-3-Clause
// The leak fuzzer's programs, each of which the guest runs twice in a row. Every run gets a cold
// core of its own, so what is seen of it does not depend on the runs before.
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "qemu-ext/tasks/seen_json.hh"
#include "qemu-ext/tasks/task.hh"

namespace perspective::model {
namespace {

Machine oneCoreOf(Machine machine) {
    machine.cores = 1;
    return machine;
}

class Comparison : public Task {
  public:
    Comparison(const Spec &spec, const Guest &guest)
        : machine(oneCoreOf(spec.machine)), defences{spec.defences.at(0)}, guest(guest),
          starts(spec.layout.at("run_starts")), ends(spec.layout.at("run_ends")),
          emulator(guest.ram), registers(spec.machine.cores) {}

    void writeMsr(unsigned core, std::uint32_t msr, std::uint64_t value) override {
        if (run && run->core == core) {
            run->simulation.writeMsr(0, msr, value);
        } else if (Registers::exists(msr) || msr == SpeculationControl::SpecCtrl) {
            registers[core][msr] = value;
        }
    }

    void executed(unsigned core, const CodeBlock &block, const std::vector<Access> &accesses,
                  CodeBlock *next) override {
        const std::uint64_t pc = next == nullptr ? 0 : next->start();
        if (run && run->core == core) {
            run->observer.executed(0, block, accesses, next);
        }
        if (pc == starts) {
            run = std::make_unique<Run>(*this, core);
        } else if (pc == ends && run) {
            compare(std::move(run->observer.finish().front()));
            run.reset();
        }
    }

    [[nodiscard]] std::string progress() const override {
        return std::to_string(pairs.size()) + " programs";
    }

    /** For each program, both Seens, or null if they are the same. */
    std::string done(unsigned) override { return pairs.dump(); }

  private:
    struct Run {
        Run(Comparison &task, unsigned core)
            : core(core), simulation(task.machine, task.defences, task.guest.ram),
              observer(simulation, task.machine, 1, task.guest.ram, task.emulator, task.guest.cpu) {
            simulation.writeCr3(0, task.guest.cpu().cr3);
            for (const auto &[msr, value] : task.registers[core]) {
                simulation.writeMsr(0, msr, value);
            }
        }

        const unsigned core; // of the guest
        Simulation simulation;
        Observer observer;
    };

    void compare(Seen seen) {
        if (!first) {
            first = std::move(seen);
            return;
        }
        pairs.push_back(*first == seen ? nlohmann::json()
                                       : nlohmann::json::array({jsonOf(*first), jsonOf(seen)}));
        first.reset();
    }

    const Machine machine;
    const std::vector<Defence> defences;
    const Guest guest;
    const std::uint64_t starts;
    const std::uint64_t ends;
    Emulator emulator;
    std::vector<std::map<std::uint32_t, std::uint64_t>> registers; // as written between runs
    std::unique_ptr<Run> run;
    std::optional<Seen> first;
    nlohmann::json pairs = nlohmann::json::array();
};

} // namespace

std::unique_ptr<Task> makeComparison(const Spec &spec, const Guest &guest) {
    return std::make_unique<Comparison>(spec, guest);
}

} // namespace perspective::model
