// SPDX-License-Identifier: BSD-3-Clause
// The visibility point: when an instruction can no longer be squashed, by the threat model.
#pragma once

#include <cstdint>
#include <deque>
#include <utility>

#include "hw/settings.hh"

namespace perspective {

/** An instruction's place in fetch order. */
using Sequence = std::uint64_t;

/**
 * `Control` is the engine's handle on a control instruction. It has
 *   Sequence sequence() const;
 *   bool squashed() const;
 *   bool settled();  // resolved, and nothing younger is still on a path that it did not take
 */
template <class Control> class VisibilityPoint {
  public:
    explicit VisibilityPoint(ThreatModel model) : model(model) {}

    /** Every control instruction, in program order, before anything younger can issue. */
    void dispatched(Control control) {
        while (!controls.empty() && controls.back().squashed()) {
            controls.pop_back();
        }
        dropSettled();
        controls.push_back(std::move(control));
    }

    /**
     * Instructions up to and including this one have reached their visibility point, unless
     * they are squashed. `oldestUncommitted()` is called only if the threat model needs it.
     */
    template <class Oldest> Sequence frontier(Oldest oldestUncommitted) {
        if (model == ThreatModel::Futuristic) {
            return oldestUncommitted();
        }
        dropSettled();
        return controls.empty() ? UINT64_MAX : controls.front().sequence();
    }

  private:
    void dropSettled() {
        while (!controls.empty() && (controls.front().squashed() || controls.front().settled())) {
            controls.pop_front();
        }
    }

    const ThreatModel model;
    std::deque<Control> controls;
};

} // namespace perspective
