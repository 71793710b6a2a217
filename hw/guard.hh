// SPDX-License-Identifier: BSD-3-Clause
// All that one core adds, and the only class that an engine drives. For each transmitter that
// it covers: decide() at issue, then either reachedVisibility() or squashed().
#pragma once

#include <cstdint>
#include <memory>

#include "hw/counters.hh"
#include "hw/memory.hh"
#include "hw/scheme.hh"
#include "hw/settings.hh"
#include "hw/view_unit.hh"

namespace perspective {

class Guard {
  public:
    /** Throws std::invalid_argument for settings that describe no hardware. */
    Guard(const Settings &settings, Memory &memory)
        : config(validated(settings)), scheme(makeScheme(settings.scheme)),
          holding(scheme->everHolds()), needed(scheme->needs()), unit(config, memory, counts) {}

    Guard(const Guard &) = delete;
    Guard &operator=(const Guard &) = delete;

    [[nodiscard]] bool everHolds() const { return holding; }
    [[nodiscard]] const Needs &needs() const { return needed; }

    /** The same accesses for every scheme, so that they compare like for like. */
    [[nodiscard]] bool covers(Transmitter::Kind kind, bool kernelMode) const {
        return holding && (kernelMode || config.scope == Scope::All) &&
               (kind == Transmitter::Kind::Load ||
                (kind == Transmitter::Kind::Store ? config.transmitters == Transmitters::Memory
                                                  : needed.taint));
    }

    Decision decide(const Transmitter &transmitter) { return scheme->decide(transmitter, unit); }

    /**
     * Or, if it waited until untainted, that point. `cyclesEarly` is how long before now it tried
     * to issue: 0 if it was never speculative.
     */
    void reachedVisibility(const Decision &decision, std::uint64_t cyclesEarly) {
        ++counts.transmitters;
        if (decision.mustWait() && cyclesEarly != 0) {
            ++(counts.*decision.cause);
            counts.cyclesHeld += cyclesEarly;
        }
        unit.makeVisible(decision.lookup);
    }

    void squashed(const Decision &decision) {
        counts.squashedWhileHeld += decision.mustWait() ? 1 : 0;
    }

    [[nodiscard]] const Settings &settings() const { return config; }
    ViewUnit &views() { return unit; }
    [[nodiscard]] const ViewUnit &views() const { return unit; }
    Counters &counters() { return counts; }

  private:
    static const Settings &validated(const Settings &settings) {
        settings.validate();
        return settings;
    }

    const Settings config;
    const std::unique_ptr<Scheme> scheme;
    const bool holding;
    const Needs needed;
    Counters counts;
    ViewUnit unit;
};

} // namespace perspective
