// SPDX-License-Identifier: BSD-3-Clause
// The whole machine under every scheme: follows the blocks of code that the guest executes.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "qemu-ext/core/front_end.hh"
#include "qemu-ext/core/pipeline.hh"
#include "qemu-ext/decode/code_block.hh"
#include "qemu-ext/memory/caches.hh"

namespace perspective::model {

/** One scheme's clocks and counts at a moment. */
struct Reading {
    std::vector<Cycle> clocks;                     // each core's busy cycles
    std::map<std::string, std::uint64_t> counters; // summed over the cores
};

class Simulation {
  public:
    Simulation(const Machine &machine, const std::vector<Defence> &defences, GuestRam ram);

    /** The core has left `block`, after these accesses, for `next`: null if that is not yet known.
     */
    void executed(unsigned index, const CodeBlock &block, const std::vector<Access> &accesses,
                  CodeBlock *next);

    /** These follow the instruction that causes them. */
    void writeMsr(unsigned index, std::uint32_t msr, std::uint64_t value);
    void writeCr3(unsigned index, std::uint64_t value);
    FrontEnd &frontEnd(unsigned index) { return cores[index]->front; }
    /** Brought up to date with all that the core has executed. */
    Pipeline &pipeline(unsigned index, unsigned scheme) {
        drain(*cores[index]);
        return *cores[index]->pipelines[scheme];
    }

    /** While they are off, only the caches, the TLBs and the predictors follow the guest. */
    void switchPipelines(bool on) {
        drainAll();
        timing = on;
    }

    void warmL2(std::uint32_t line, bool store) { caches.warmL2(line, store); }

    /** A marker waits to be the oldest instruction, so it times all that came before it. */
    void marker(unsigned index);
    /** Each core's busy cycles. */
    std::vector<Cycle> clocks(unsigned scheme);
    Reading read(unsigned scheme);
    [[nodiscard]] std::uint64_t instructions() const;

  private:
    struct Core {
        Core(const Machine &machine, unsigned index, Caches &caches, const GuestRam &ram)
            : front(machine, index, caches, ram) {}

        FrontEnd front;
        std::vector<std::unique_ptr<Pipeline>> pipelines; // by scheme
    };

    void drain(Core &core);
    void drainAll();

    GuestRam ram;
    Caches caches;
    std::vector<std::unique_ptr<Core>> cores;
    bool timing = true;
};

} // namespace perspective::model
