// SPDX-License-Identifier: BSD-3-Clause
// One play of the leak test: notes what reaches the memory system under each scheme, until the
// guest's end marker.
#include <stdexcept>

#include "qemu-ext/tasks/seen_json.hh"
#include "qemu-ext/tasks/simulated.hh"

namespace perspective::model {
namespace {

class Observation : public Simulated {
  public:
    Observation(const Spec &spec, const Guest &guest)
        : Simulated(spec, guest), emulator(guest.ram),
          observer(simulation, spec.machine, spec.defences.size(), guest.ram, emulator, guest.cpu) {
    }

    void executed(unsigned core, const CodeBlock &block, const std::vector<Access> &accesses,
                  CodeBlock *next) override {
        if (seen.empty()) {
            observer.executed(core, block, accesses, next);
        }
    }

    void marker(unsigned, bool begins, std::uint64_t) override {
        if (!begins && seen.empty()) {
            seen = observer.finish();
        }
    }

    /** A Seen for each scheme. */
    std::string done(unsigned) override {
        if (seen.empty()) {
            throw std::runtime_error("the guest did not finish its play");
        }
        auto all = nlohmann::json::array();
        for (const Seen &each : seen) {
            all.push_back(jsonOf(each));
        }
        return all.dump();
    }

  private:
    Emulator emulator;
    Observer observer;
    std::vector<Seen> seen; // once the play has ended
};

} // namespace

std::unique_ptr<Task> makeObservation(const Spec &spec, const Guest &guest) {
    return std::make_unique<Observation>(spec, guest);
}

} // namespace perspective::model
