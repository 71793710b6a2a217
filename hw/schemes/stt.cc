// SPDX-License-Identifier: BSD-3-Clause
// Speculative taint tracking (Yu et al., MICRO 2019): an access or a branch waits while one of
// its operands depends on a speculative load.
#include "hw/scheme.hh"

namespace perspective {
namespace {

class TaintTracking : public Scheme {
  public:
    [[nodiscard]] Needs needs() const override { return {/*taint=*/true, /*l1=*/false}; }

    [[nodiscard]] Decision decide(const Transmitter &transmitter,
                                  ViewUnit & /*views*/) const override {
        Decision decision;
        if (transmitter.tainted) {
            const bool branch = transmitter.kind == Transmitter::Kind::Branch;
            decision.cause = branch ? &Counters::holdsTaintedBranch : &Counters::holdsTainted;
            decision.untilUntainted = true;
        }
        return decision;
    }
};

const bool registered = registerScheme<TaintTracking>("stt");

} // namespace
} // namespace perspective
