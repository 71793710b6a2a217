// SPDX-License-Identifier: BSD-3-Clause
// A task that runs the timing model.
#pragma once

#include "qemu-ext/core/simulation.hh"
#include "qemu-ext/tasks/task.hh"

namespace perspective::model {

class Simulated : public Task {
  public:
    Simulated(const Spec &spec, const Guest &guest)
        : spec(spec), simulation(spec.machine, spec.defences, guest.ram) {}

    void writeMsr(unsigned core, std::uint32_t msr, std::uint64_t value) override {
        simulation.writeMsr(core, msr, value);
    }
    void writeCr3(unsigned core, std::uint64_t value) override { simulation.writeCr3(core, value); }
    void flushTlbs(unsigned core) override { simulation.frontEnd(core).flushTlbs(); }
    void invalidatePage(unsigned core, std::uint64_t address) override {
        simulation.frontEnd(core).invalidatePage(address);
    }

  protected:
    const Spec &spec;
    Simulation simulation;
};

} // namespace perspective::model
