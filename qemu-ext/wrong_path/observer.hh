// SPDX-License-Identifier: BSD-3-Clause
// Follows the guest with the timing model, and runs each of the kernel's wrong paths once for each
// scheme. A mispredicted branch starts one, and so does a load that passes a store to its address.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>
#include <vector>

#include "qemu-ext/core/simulation.hh"
#include "qemu-ext/wrong_path/speculation.hh"
#include "qemu-ext/wrong_path/store_history.hh"

namespace perspective::model {

/** All that an attacker could see under one scheme. */
struct Seen {
    using Entry = std::tuple<ViewId, std::uint64_t, Bits>;

    std::vector<Trace> transient;
    std::uint64_t committed = 0; // a hash of the real path's accesses
    std::vector<Cycle> clocks;
    std::vector<std::vector<Entry>> viewCaches; // each core's ISV cache, and then its DSV cache

    bool operator==(const Seen &other) const {
        return transient == other.transient && committed == other.committed &&
               clocks == other.clocks && viewCaches == other.viewCaches;
    }
};

class Observer {
  public:
    /** `cpu` gives the state of the core that is about to start a block. */
    Observer(Simulation &simulation, const Machine &machine, unsigned schemes, const GuestRam &ram,
             Emulator &emulator, std::function<CpuState()> cpu);
    Observer(const Observer &) = delete;
    Observer &operator=(const Observer &) = delete;

    /** In place of Simulation::executed(). */
    void executed(unsigned core, const CodeBlock &block, const std::vector<Access> &accesses,
                  CodeBlock *next);

    /** By scheme. */
    std::vector<Seen> finish();

  private:
    /**
     * Code up to a branch or a system instruction. QEMU also ends a block where a core's turn ends,
     * and what is seen must not depend on that.
     */
    struct Stretch {
        std::optional<CpuState> state; // at its start, if that is in the kernel and known
        std::uint64_t start = 0;
        std::vector<Access> accesses;
        std::vector<std::vector<Bypass>> bypasses; // by scheme
    };

    Speculation speculation(unsigned core, unsigned scheme);
    void runBypasses(unsigned core, unsigned scheme);

    Simulation &simulation;
    const unsigned window;
    Emulator &emulator;
    const std::function<CpuState()> cpu;
    Operations operations;
    StoreHistory history;
    std::vector<Stretch> stretches; // by core
    std::vector<Seen> seen;
    std::uint64_t committed = 0;
};

} // namespace perspective::model
