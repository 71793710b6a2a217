// SPDX-License-Identifier: BSD-3-Clause
// Estimates a long run from windows of it, after SMARTS (Wunderlich et al., 2003).
//
// The start of whatever follows a marker is timed in full. From then on the model skips a stretch,
// in which only its L2 stays warm. It warms its other caches and its predictors, then its
// pipelines, and times a window. Each instruction that was not timed is taken to cost what those of
// the window before it did.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace perspective::model {

/** Counts and clocks, which all grow with the run. */
using Tally = std::map<std::string, std::int64_t>;

class Sampler {
  public:
    enum class Phase : std::uint8_t { Whole, Window, Skip, WarmCaches, WarmPipelines };

    /** In instructions. */
    struct Lengths {
        std::uint64_t whole = 30'000'000;
        std::uint64_t window = 200'000;
        std::uint64_t meanSkip = 5'000'000;
        std::uint64_t warmCaches = 200'000;
        std::uint64_t warmPipelines = 30'000;
    };

    /** `read` gives the model's own tally for each scheme. */
    Sampler(const Lengths &lengths, std::function<std::vector<Tally>()> read)
        : lengths(lengths), read(std::move(read)), due(lengths.whole), corrections(this->read()) {
        for (Tally &correction : corrections) {
            correction = {{Skipped, 0}};
        }
    }

    [[nodiscard]] Phase phase() const { return current; }
    /** `modelled` counts the instructions that the model has seen. */
    [[nodiscard]] bool phaseIsOver(std::uint64_t modelled) const { return modelled >= due; }

    /** Gives the number of instructions to skip now. */
    std::uint64_t nextPhase(std::uint64_t modelled) {
        switch (current) {
        case Phase::WarmCaches:
            enter(Phase::WarmPipelines, modelled + lengths.warmPipelines);
            return 0;
        case Phase::Window:
            windowEnd = read();
            enter(Phase::Skip, UINT64_MAX);
            // Of random length, so that the windows keep step with no timer.
            return lengths.meanSkip / 2 + chance() % lengths.meanSkip;
        default:
            extrapolate();
            windowStart = read();
            enter(Phase::Window, modelled + lengths.window);
            return 0;
        }
    }

    void skipped(std::uint64_t instructions, std::uint64_t modelled) {
        unseen = static_cast<std::int64_t>(instructions);
        enter(Phase::WarmCaches, modelled + lengths.warmCaches);
    }

    void marker(std::uint64_t modelled) {
        extrapolate();
        enter(Phase::Whole, modelled + lengths.whole);
    }

    /** The estimate of what the tally would be, had all been timed. It holds just after a marker.
     */
    [[nodiscard]] Tally corrected(unsigned scheme, Tally tally) const {
        for (const auto &[name, correction] : corrections[scheme]) {
            tally[name] += correction;
        }
        return tally;
    }

  private:
    static constexpr const char *Skipped = "skipped_instructions";

    void enter(Phase phase, std::uint64_t until) {
        current = phase;
        due = until;
    }

    /** Replace all that the model has counted since the last window by an estimate from that. */
    void extrapolate() {
        if (current == Phase::Whole || current == Phase::Window) {
            return;
        }
        const std::vector<Tally> now = read();
        for (std::size_t scheme = 0; scheme < now.size(); ++scheme) {
            const auto inWindow = [&](const std::string &name) {
                return windowEnd[scheme].at(name) - windowStart[scheme].at(name);
            };
            const auto since = [&](const std::string &name) {
                return now[scheme].at(name) - windowEnd[scheme].at(name);
            };
            const std::int64_t untimed = unseen + since("instructions");
            const double scale = double(untimed) / double(inWindow("instructions"));
            for (const auto &entry : now[scheme]) {
                const std::string &name = entry.first;
                corrections[scheme][name] += std::llround(scale * inWindow(name)) - since(name);
            }
            corrections[scheme][Skipped] += untimed;
        }
    }

    const Lengths lengths;
    const std::function<std::vector<Tally>()> read;
    Phase current = Phase::Whole;
    std::uint64_t due;
    std::int64_t unseen = 0;
    std::vector<Tally> corrections; // by scheme, like the next two
    std::vector<Tally> windowStart;
    std::vector<Tally> windowEnd;
    std::mt19937_64 chance; // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must repeat
};

} // namespace perspective::model
