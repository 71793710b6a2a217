// SPDX-License-Identifier: BSD-3-Clause
// Delay-on-miss (Sakalis et al., ISCA 2019), without value prediction: an access that misses in
// the L1 waits for its visibility point.
#include "hw/scheme.hh"

namespace perspective {
namespace {

class DelayOnMiss : public Scheme {
  public:
    [[nodiscard]] Needs needs() const override { return {/*taint=*/false, /*l1=*/true}; }

    [[nodiscard]] Decision decide(const Transmitter &transmitter,
                                  ViewUnit & /*views*/) const override {
        Decision decision;
        decision.cause = transmitter.hitsL1 ? nullptr : &Counters::holdsL1Miss;
        decision.leavesNoTrace = transmitter.hitsL1;
        return decision;
    }
};

const bool registered = registerScheme<DelayOnMiss>("dom");

} // namespace
} // namespace perspective
