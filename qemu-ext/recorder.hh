// SPDX-License-Identifier: BSD-3-Clause
// Cycles and counters between the guest's begin and end markers, for each scheme.
#pragma once

#include <cstdint>
#include <ctime>
#include <map>
#include <string>
#include <vector>

#include "qemu-ext/simulation.hh"
#include "qemu-ext/spec.hh"

namespace perspective::model {

class Recorder {
  public:
    Recorder(const Spec &spec, Simulation &simulation);

    void begin(std::uint64_t id);
    /** Throws std::runtime_error if the region had not begun. */
    void end(std::uint64_t id);

    void reportProgress() const;
    /** A JSON list, with a Measurement of perspective_sim/engines/engine.py for each scheme. */
    void write();

  private:
    struct Region {
        Reading atBegin;
        std::vector<Cycle> samples;
        std::map<std::string, std::uint64_t> counters;
    };

    const Spec &spec;
    Simulation &simulation;
    std::vector<std::map<std::uint64_t, Region>> regions; // by scheme
    std::uint64_t samples = 0;
    std::clock_t started;
};

} // namespace perspective::model
