// SPDX-License-Identifier: BSD-3-Clause
#include <gtest/gtest.h>

#include "qemu-ext/core/sampler.hh"

namespace perspective::model {
namespace {

/** A guest whose every instruction takes three cycles, if the pipelines see it. */
class Steady {
  public:
    /** The estimate at a marker after so many more instructions. */
    Tally run(std::int64_t instructions) {
        while (instructions > 0) {
            --instructions;
            ++modelled;
            cycles += sampler.phase() == Sampler::Phase::WarmCaches ? 0 : 3;
            if (!sampler.phaseIsOver(modelled)) {
                continue;
            }
            if (const std::int64_t wanted = sampler.nextPhase(modelled)) {
                const std::int64_t skipped = std::min(wanted, instructions);
                instructions -= skipped;
                sampler.skipped(skipped, modelled);
            }
        }
        sampler.marker(modelled);
        return sampler.corrected(0, tally());
    }

    std::int64_t modelled = 0;

  private:
    [[nodiscard]] Tally tally() const { return {{"instructions", modelled}, {"cycles", cycles}}; }

    std::int64_t cycles = 0;
    Sampler sampler{{1000, 100, 5000, 200, 10}, [this] { return std::vector{tally()}; }};
};

TEST(Sampler, SkipsNothingWhileMarkersComeOften) {
    Steady guest;
    guest.run(999);
    EXPECT_EQ(guest.run(999).at("skipped_instructions"), 0);
    EXPECT_EQ(guest.modelled, 2 * 999);
}

TEST(Sampler, EstimatesASteadyRunExactlyWhereverItEnds) {
    for (std::int64_t length = 1000; length < 20'000; length += 97) {
        const Tally estimate = Steady().run(length);
        EXPECT_EQ(estimate.at("instructions"), length);
        EXPECT_EQ(estimate.at("cycles"), 3 * length);
    }
}

TEST(Sampler, ModelsLittleOfALongRun) {
    Steady guest;
    EXPECT_GT(guest.run(1'000'000).at("skipped_instructions"), 950'000);
    EXPECT_LT(guest.modelled, 80'000);
}

} // namespace
} // namespace perspective::model
