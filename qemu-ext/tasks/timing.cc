// SPDX-License-Identifier: BSD-3-Clause
// Cycles and counters between the guest's begin and end markers, for each scheme.
#include <algorithm>
#include <ctime>
#include <map>
#include <stdexcept>
#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "qemu-ext/core/guest_clock.hh"
#include "qemu-ext/core/sampler.hh"
#include "qemu-ext/core/timeline.hh"
#include "qemu-ext/tasks/simulated.hh"

namespace perspective::model {
namespace {

// In a Tally, beside the counters, each core has its busy cycles and its place on the timeline.
// That place leaps as a core wakes, so the sampler goes by the latest of them instead.
constexpr const char *Latest = "@latest";
std::string busyOf(unsigned core) { return "@busy " + std::to_string(core); }
std::string timeOf(unsigned core) { return "@time " + std::to_string(core); }

Tally countersIn(Tally tally) {
    tally.erase(tally.lower_bound("@"), tally.lower_bound("A"));
    return tally;
}

class Timing : public Simulated {
  public:
    Timing(const Spec &spec, const Guest &guest)
        : Simulated(spec, guest), regions(spec.defences.size()),
          timelines(spec.defences.size(), Timeline(spec.machine.cores)),
          sampler({}, [this] { return tallies(); }) {}

    void executed(unsigned core, const CodeBlock &block, const std::vector<Access> &accesses,
                  CodeBlock *next) override {
        simulation.executed(core, block, accesses, next);
        if (spec.sampled && next != nullptr && sampler.phaseIsOver(simulation.instructions())) {
            toSkip = sampler.nextPhase(simulation.instructions());
            switchPipelines(core, toSkip == 0);
        }
    }

    void skippedAccess(std::uint64_t physical, bool store) override {
        simulation.warmL2(physical >> LineShift, store);
    }

    void skipped(std::uint64_t instructions) override {
        sampler.skipped(instructions, simulation.instructions());
        unmodelled += instructions;
        // Nobody knows which cores slept and woke meanwhile.
        for (unsigned scheme = 0; scheme < timelines.size(); ++scheme) {
            const Timeline::Clocks busy = simulation.clocks(scheme);
            timelines[scheme].startTogether(timelines[scheme].latest(busy), busy);
        }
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
        reach(core);
        begins ? begin(core, id) : end(core, id);
    }

    std::uint64_t clock(unsigned core, std::uint64_t count, bool slept,
                        std::uint64_t skipping) override {
        advanceClock(core, skipping);
        return guestClock.read(count, slept);
    }

    [[nodiscard]] std::string progress() const override {
        return std::to_string((simulation.instructions() + unmodelled) / 1000000) +
               "M instructions, " + std::to_string(samples) + " samples";
    }

    /** For each scheme, a Measurement of perspective_sim/engines/engine.py. */
    std::string done(unsigned core) override;

  private:
    struct Region {
        Tally atBegin;
        std::vector<std::int64_t> samples;
        Tally counters;
    };

    /** The core is at a marker. */
    void reach(unsigned core) {
        sampler.marker(simulation.instructions());
        switchPipelines(core, true);
        simulation.marker(core);
    }

    void switchPipelines(unsigned core, bool on) {
        advanceClock(core, 0);
        simulation.switchPipelines(on);
        timing = on;
    }

    void advanceClock(unsigned core, std::uint64_t skipping) {
        if (spec.modelsClock) {
            guestClock.advance(timelines[0].now(core, simulation.clocks(0)),
                               simulation.instructions() + unmodelled + skipping,
                               timing && skipping == 0);
        }
    }

    Tally tally(unsigned scheme);
    std::vector<Tally> tallies();
    Tally estimate(unsigned scheme);
    /** How long it took until `core` got here, given how far each clock has moved. */
    [[nodiscard]] std::int64_t elapsed(unsigned core, const Tally &moved) const;

    void begin(unsigned core, std::uint64_t id);
    /** Throws std::runtime_error if the region had not begun. */
    void end(unsigned core, std::uint64_t id);

    std::vector<std::map<std::uint64_t, Region>> regions; // by scheme
    std::vector<Timeline> timelines;                      // likewise
    Sampler sampler;
    bool timing = true;
    GuestClock guestClock;
    std::uint64_t samples = 0;
    std::uint64_t unmodelled = 0;
};

Tally Timing::tally(unsigned scheme) {
    const auto [clocks, counters] = simulation.read(scheme);
    Tally all(counters.begin(), counters.end());
    for (unsigned core = 0; core < clocks.size(); ++core) {
        all[busyOf(core)] = static_cast<std::int64_t>(clocks[core]);
    }
    all[Latest] = timelines[scheme].latest(clocks);
    return all;
}

Tally Timing::estimate(unsigned scheme) {
    Tally all = sampler.corrected(scheme, tally(scheme));
    const Timeline::Clocks busy = simulation.clocks(scheme);
    for (unsigned core = 0; core < busy.size(); ++core) {
        const auto behind = timelines[scheme].latest(busy) - timelines[scheme].now(core, busy);
        all[timeOf(core)] = all[Latest] - behind;
    }
    return all;
}

std::vector<Tally> Timing::tallies() {
    std::vector<Tally> all;
    all.reserve(timelines.size());
    for (unsigned scheme = 0; scheme < timelines.size(); ++scheme) {
        all.push_back(tally(scheme));
    }
    return all;
}

std::int64_t Timing::elapsed(unsigned core, const Tally &moved) const {
    // A core that never halts waits for no other, so the busiest one may set the pace.
    std::int64_t cycles = moved.at(timeOf(core));
    for (unsigned each = 0; each < spec.machine.cores; ++each) {
        cycles = std::max(cycles, moved.at(busyOf(each)));
    }
    return cycles;
}

void Timing::begin(unsigned core, std::uint64_t id) {
    for (unsigned scheme = 0; scheme < regions.size(); ++scheme) {
        const Timeline::Clocks busy = simulation.clocks(scheme);
        timelines[scheme].startTogether(timelines[scheme].now(core, busy), busy);
        regions[scheme][id].atBegin = estimate(scheme);
    }
}

void Timing::end(unsigned core, std::uint64_t id) {
    for (unsigned scheme = 0; scheme < regions.size(); ++scheme) {
        Region &region = regions[scheme][id];
        if (region.atBegin.empty()) {
            throw std::runtime_error("the guest ended region " + std::to_string(id) +
                                     ", which had not begun");
        }
        Tally moved = estimate(scheme);
        for (const auto &[name, count] : std::exchange(region.atBegin, {})) {
            moved[name] -= count;
        }
        region.samples.push_back(elapsed(core, moved));
        for (const auto &[name, count] : countersIn(std::move(moved))) {
            region.counters[name] += count;
        }
    }
    ++samples;
}

std::string Timing::done(unsigned core) {
    reach(core);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    nlohmann::json measurements = nlohmann::json::array();
    for (unsigned scheme = 0; scheme < regions.size(); ++scheme) {
        const Tally whole = estimate(scheme);
        nlohmann::json measurement{
            {"regions", nlohmann::json::object()},
            {"hardware", simulation.pipeline(core, scheme).guard().facts()},
            {"cycles", elapsed(core, whole)},
            {"instructions", whole.at("instructions")},
            {"counters", countersIn(whole)},
            {"host_seconds", double(std::clock()) / CLOCKS_PER_SEC},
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
