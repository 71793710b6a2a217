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
 * `Speculation` is the engine's handle on an instruction that the core has run ahead of: a control
 * instruction, or a store whose address is not known. It has
 *   bool squashed() const;
 *   bool settled();  // resolved, and nothing that it proved wrong is still alive
 *
 * The engine announces instructions in program order, each before anything younger can issue.
 */
template <class Speculation> class VisibilityPoint {
  public:
    explicit VisibilityPoint(ThreatModel model) : model(model) {}

    [[nodiscard]] bool waitsForStores() const { return model == ThreatModel::Bypass; }

    void dispatchedControl(Sequence control, Speculation handle) {
        cast(control, std::move(handle));
    }

    /** Only a load can pass a store, so nothing waits for this one until a load follows it. */
    void dispatchedStore(Speculation handle) {
        if (waitsForStores()) {
            while (!unpassed.empty() && isOver(unpassed.front())) {
                unpassed.pop_front();
            }
            unpassed.push_back(std::move(handle));
        }
    }

    void dispatchedLoad(Sequence load) {
        for (Speculation &store : unpassed) {
            cast(load - 1, std::move(store));
        }
        unpassed.clear();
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
        return shadows.empty() ? UINT64_MAX : shadows.front().after;
    }

  private:
    /** Every instruction after that one may yet be squashed by `cause`. */
    struct Shadow {
        Sequence after;
        Speculation cause;
    };

    static bool isOver(Speculation &cause) { return cause.squashed() || cause.settled(); }

    void cast(Sequence after, Speculation cause) {
        while (!shadows.empty() && shadows.back().cause.squashed()) {
            shadows.pop_back();
        }
        dropSettled();
        shadows.push_back({after, std::move(cause)});
    }

    void dropSettled() {
        while (!shadows.empty() && isOver(shadows.front().cause)) {
            shadows.pop_front();
        }
    }

    const ThreatModel model;
    std::deque<Shadow> shadows;       // oldest first
    std::deque<Speculation> unpassed; // the stores since the last load
};

} // namespace perspective
