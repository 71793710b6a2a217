// SPDX-License-Identifier: BSD-3-Clause
// Cycles and counters between the guest's begin and end markers, for each scheme.
#include <algorithm>
#include <ctime>
#include <map>
#include <stdexcept>
#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "qemu-ext/core/timeline.hh"
#include "qemu-ext/tasks/simulated.hh"

namespace perspective::model {
namespace {

class Timing : public Simulated {
  public:
    Timing(const Spec &spec, const Guest &guest)
        : Simulated(spec, guest), regions(spec.defences.size()),
          timelines(spec.defences.size(), Timeline(spec.machine.cores)) {}

    void ready() override { started = std::clock(); }

    void executed(unsigned core, const CodeBlock &block, const std::vector<Access> &accesses,
                  CodeBlock *next) override {
        simulation.executed(core, block, accesses, next);
    }

    void called(unsigned core, unsigned caller) override {
        for (unsigned scheme = 0; scheme < timelines.size(); ++scheme) {
            timelines[scheme].call(core, caller, simulation.clocks(scheme));
        }
    }

    void woke(unsigned core) override {
        for (unsigned scheme = 0; scheme < timelines.size(); ++scheme) {
            timelines[scheme].wake(core, simulation.clocks(scheme));
        }
    }

    void marker(unsigned core, bool begins, std::uint64_t id) override {
        simulation.marker(core);
        begins ? begin(core, id) : end(core, id);
    }

    [[nodiscard]] std::string progress() const override {
        return std::to_string(simulation.instructions() / 1000000) + "M instructions, " +
               std::to_string(samples) + " samples";
    }

    /** For each scheme, a Measurement of perspective_sim/engines/engine.py. */
    std::string done(unsigned core) override;

  private:
    struct Region {
        Reading atBegin;
        Timeline::Time began = 0;
        std::vector<Cycle> samples;
        std::map<std::string, std::uint64_t> counters;
    };

    void begin(unsigned core, std::uint64_t id);
    /** Throws std::runtime_error if the region had not begun. */
    void end(unsigned core, std::uint64_t id);

    std::vector<std::map<std::uint64_t, Region>> regions; // by scheme
    std::vector<Timeline> timelines;                      // likewise
    std::uint64_t samples = 0;
    std::clock_t started = 0;
};

void Timing::begin(unsigned core, std::uint64_t id) {
    for (unsigned scheme = 0; scheme < regions.size(); ++scheme) {
        Region &region = regions[scheme][id];
        region.atBegin = simulation.read(scheme);
        timelines[scheme].startTogether(core, region.atBegin.clocks);
        region.began = timelines[scheme].now(core, region.atBegin.clocks);
    }
}

void Timing::end(unsigned core, std::uint64_t id) {
    for (unsigned scheme = 0; scheme < regions.size(); ++scheme) {
        Region &region = regions[scheme][id];
        if (region.atBegin.clocks.empty()) {
            throw std::runtime_error("the guest ended region " + std::to_string(id) +
                                     ", which had not begun");
        }
        const Reading now = simulation.read(scheme);
        // A core that never halts waits for no other, so the busiest one may set the pace.
        Cycle cycles =
            std::max<Timeline::Time>(timelines[scheme].now(core, now.clocks) - region.began, 0);
        for (std::size_t each = 0; each < now.clocks.size(); ++each) {
            cycles = std::max(cycles, now.clocks[each] - region.atBegin.clocks[each]);
        }
        region.samples.push_back(cycles);
        for (const auto &[name, count] : now.counters) {
            region.counters[name] += count - region.atBegin.counters[name];
        }
        region.atBegin = {};
    }
    ++samples;
}

std::string Timing::done(unsigned core) {
    simulation.marker(core);
    const double seconds = double(std::clock() - started) / CLOCKS_PER_SEC;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    nlohmann::json measurements = nlohmann::json::array();
    for (unsigned scheme = 0; scheme < regions.size(); ++scheme) {
        const auto [clocks, counters] = simulation.read(scheme);
        const Cycle busiest = *std::max_element(clocks.begin(), clocks.end());
        nlohmann::json measurement{
            {"regions", nlohmann::json::object()},
            {"hardware", simulation.pipeline(core, scheme).guard().facts()},
            {"cycles", std::max<Timeline::Time>(timelines[scheme].now(core, clocks), busiest)},
            {"instructions", simulation.instructions()},
            {"counters", counters},
            {"start_up_seconds", double(started) / CLOCKS_PER_SEC},
            {"host_seconds", seconds},
            {"host_megabytes", usage.ru_maxrss / 1024},
        };
        for (const auto &[id, region] : regions[scheme]) {
            measurement["regions"][std::to_string(id)] = {{"samples", region.samples},
                                                          {"counters", region.counters}};
        }
        measurements.push_back(measurement);
    }
    return measurements.dump();
}

} // namespace

std::unique_ptr<Task> makeTiming(const Spec &spec, const Guest &guest) {
    return std::make_unique<Timing>(spec, guest);
}

} // namespace perspective::model
