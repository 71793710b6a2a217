// SPDX-License-Identifier: BSD-3-Clause
// What the plugin does with a run of the guest. The host picks one task.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "hw/abi.h"
#include "qemu-ext/decode/code_block.hh"
#include "qemu-ext/guest/access.hh"
#include "qemu-ext/guest/cpu_state.hh"
#include "qemu-ext/guest/ram.hh"
#include "qemu-ext/tasks/spec.hh"

namespace perspective::model {

/** The guest, as it is at the start of the block after the one that a task is told of. */
struct Guest {
    GuestRam ram;
    std::function<CpuState()> cpu;
};

/** It first hears of the system registers that the snapshot has, as if they were written. */
class Task {
  public:
    virtual ~Task() = default;

    [[nodiscard]] virtual bool wantsAccessesAt(std::uint64_t /*pc*/) const { return true; }

    virtual void writeMsr(unsigned core, std::uint32_t msr, std::uint64_t value) = 0;
    virtual void writeCr3(unsigned /*core*/, std::uint64_t /*value*/) {}
    virtual void flushTlbs(unsigned /*core*/) {}
    virtual void invalidatePage(unsigned /*core*/, std::uint64_t /*address*/) {}

    /** The core has left `block` for `next`, which is null if that is not yet known. */
    virtual void executed(unsigned core, const CodeBlock &block,
                          const std::vector<Access> &accesses, CodeBlock *next) = 0;
    /** `caller` interrupts the halted `core`. That wakes when QEMU gives it a turn. */
    virtual void called(unsigned /*core*/, unsigned /*caller*/) {}
    virtual void woke(unsigned /*core*/) {}
    virtual void marker(unsigned /*core*/, bool /*begins*/, std::uint64_t /*id*/) {}

    /**
     * With Spec::modelsClock, the time that the core reads. The arguments are those of
     * GuestClock::read, and the instructions of a skip that is under way.
     */
    virtual std::uint64_t clock(unsigned /*core*/, std::uint64_t count, bool /*slept*/,
                                std::uint64_t /*skipping*/) {
        return count;
    }

    [[nodiscard]] virtual std::string progress() const { return "running"; }
    /** The job has ended. Gives JSON for the host. */
    virtual std::string done(unsigned core) = 0;

    /**
     * Set this in executed() to hear only of system registers for so many instructions, or until
     * a marker. skipped() then says how many there were.
     */
    std::uint64_t toSkip = 0;
    /** Meanwhile, for those that an L1 would probably have missed. */
    virtual void skippedAccess(std::uint64_t /*physical*/, bool /*store*/) {}
    virtual void skipped(std::uint64_t /*instructions*/) {}
};

/** Which cores run under a container's view. */
class InDomain {
  public:
    explicit InDomain(unsigned cores) : inside(cores) {}

    void writeMsr(unsigned core, std::uint32_t msr, std::uint64_t value) {
        if (msr == MSR_PERSPECTIVE_VIEW) {
            inside[core] = (value & PERSPECTIVE_VIEW_ID_MASK) != PERSPECTIVE_EMPTY_VIEW;
        }
    }

    bool operator[](unsigned core) const { return inside[core]; }

  private:
    std::vector<bool> inside;
};

std::unique_ptr<Task> makeTiming(const Spec &spec, const Guest &guest);
std::unique_ptr<Task> makeCoverage(const Spec &spec);
std::unique_ptr<Task> makeCalls(const Spec &spec);
std::unique_ptr<Task> makeAttribution(const Spec &spec, const Guest &guest);
std::unique_ptr<Task> makeAudit(const Spec &spec, const Guest &guest);
std::unique_ptr<Task> makeObservation(const Spec &spec, const Guest &guest);
std::unique_ptr<Task> makeComparison(const Spec &spec, const Guest &guest);

} // namespace perspective::model
