// SPDX-License-Identifier: BSD-3-Clause
// All that one core adds, and the only class that an engine drives. For each transmitter that
// it covers: decide() at issue, then either reachedVisibility() or squashed(). If the policy
// has hooks, the engine also calls each through tell().
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "hw/choose.hh"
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
        : Guard(settings, memory, choose(settings.scheme, registeredSchemes(settings.library))) {}

    Guard(const Guard &) = delete;
    Guard &operator=(const Guard &) = delete;

    [[nodiscard]] bool everHolds() const { return holding; }
    [[nodiscard]] const Needs &needs() const { return needed; }
    [[nodiscard]] bool hasHooks() const { return hooked; }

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

    void tell(Scheme::Hook hook, const Judged &access) { (scheme.get()->*hook)(access); }

    [[nodiscard]] const Settings &settings() const { return config; }
    ViewUnit &views() { return unit; }
    [[nodiscard]] const ViewUnit &views() const { return unit; }
    Counters &counters() { return counts; }

    struct NamedCounter {
        std::string name;
        std::uint64_t &value;
        std::string description;
    };

    /** Those of every scheme, and then the policy's own. Engines report them all. */
    std::vector<NamedCounter> allCounters() {
        std::vector<NamedCounter> all;
        all.reserve(CounterTable.size() + declared.counters().size());
        for (const CounterInfo &info : CounterTable) {
            all.push_back({info.name, counts.*info.field, info.description});
        }
        for (Declarations::Counter &counter : declared.counters()) {
            all.push_back({counter.name, counter.value, counter.description});
        }
        return all;
    }

    void resetCounters() {
        for (const NamedCounter &counter : allCounters()) {
            counter.value = 0;
        }
    }

    /** What the results record of the hardware as it was built. */
    [[nodiscard]] std::map<std::string, std::int64_t> facts() const {
        std::map<std::string, std::int64_t> all{{"isv_entry_bits", config.isvEntryBits()},
                                                {"dsv_entry_bits", config.dsvEntryBits()}};
        for (const Declarations::Parameter &parameter : declared.parameters()) {
            all[Declarations::Prefix + parameter.name] = parameter.value;
        }
        return all;
    }

  private:
    Guard(const Settings &settings, Memory &memory, const Registration &policy)
        : config(validated(settings)), declared(settings.parameters), scheme(policy.make(declared)),
          holding(scheme->everHolds()), hooked(policy.hasHooks), needed(scheme->needs()),
          unit(config, memory, counts) {
        declared.requireAllUsed();
    }

    static const Settings &validated(const Settings &settings) {
        settings.validate();
        return settings;
    }

    const Settings config;
    Declarations declared;
    const std::unique_ptr<Scheme> scheme;
    const bool holding;
    const bool hooked;
    const Needs needed;
    Counters counts;
    ViewUnit unit;
};

} // namespace perspective
