// SPDX-License-Identifier: BSD-3-Clause
// One out-of-order core under one scheme. It takes Steps in program order, and works out for each
// the cycles in which it is fetched, dispatched, issued and committed.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "hw/cpi_stack.hh"
#include "hw/guard.hh"
#include "qemu-ext/core/policy_events.hh"
#include "qemu-ext/core/store_sets.hh"
#include "qemu-ext/decode/uop.hh"
#include "qemu-ext/guest/access.hh"
#include "qemu-ext/guest/machine.hh"
#include "qemu-ext/memory/refill_memory.hh"

namespace perspective::model {

/** Distances between stages, in cycles, as in gem5's O3 core. */
namespace delay {
constexpr Cycle FetchToDispatch = 4;
constexpr Cycle IssueToAccess = 1;
constexpr Cycle ResultToCommit = 2;
constexpr Cycle Forward = 2;          // from a load's issue to its result, if a store has the data
constexpr Cycle Reissue = 2;          // from a branch's issue to that of a load that it held
constexpr Cycle Wake = 2;             // and to that of a branch that it held
constexpr Cycle Redirect = 4;         // from a mispredicted branch's issue to the next fetch
constexpr Cycle SquashToDispatch = 7; // and to the next dispatch, if the ROB has nothing to undo
constexpr Cycle CommitToDispatch = 3; // for a freed queue entry, or an empty pipeline, to be seen
constexpr Cycle CommitToIssue = 3;    // for a micro-op that waits to be the oldest
constexpr Cycle DispatchToFetch = 2;  // for a stalled fetch to resume
} // namespace delay

/** A load has issued before an older store to its address, and so has read a stale value. */
struct Bypass {
    std::uint64_t loadPc;
    Access store;
    bool speculative; // by the threat model, until the store issues
};

class Pipeline {
  public:
    Pipeline(const Machine &machine, const Defence &defence, const GuestRam &ram);

    void run(const Step *first, const Step *last);

    /** When the youngest micro-op so far commits. */
    [[nodiscard]] Cycle now() const { return front.commit; }
    /** Of those cycles, the ones that ended in the commit of kernel code. */
    [[nodiscard]] Cycle kernelCycles() const { return front.kernelCycles; }
    [[nodiscard]] std::uint64_t orderViolations() const { return violations; }
    [[nodiscard]] std::uint64_t repeatedWalks() const { return walker.repeatedWalks(); }
    [[nodiscard]] const CpiStack &cpiStack() const { return stack; }
    [[nodiscard]] const RefillMemory::Misses &missesOfRefills() const { return refills.misses(); }

    /** For an access on a wrong path that starts here. It is squashed with that path. */
    Decision judge(const Transmitter &transmitter);

    /** Hears of each hold, and of the cycles that it lasts. */
    std::function<void(const Transmitter &, Cause, Cycle)> onHold;
    std::function<void(const Bypass &)> onBypass;

    /** Call the hooks that are due by now, as before the policy's counters are read. */
    void catchUp() { events.deliverUpTo(now(), hardware); }

    void setPageTable(std::uint64_t cr3) { refills.setPageTable(cr3); }
    void disableBypass(bool on) { bypassDisabled = on; }
    Guard &guard() { return hardware; }

  private:
    /** A cycle for each of the last micro-ops, loads or stores, by their running count. */
    using History = std::array<Cycle, MostQueueEntries>;

    static Cycle &at(History &history, std::uint32_t count) {
        return history[count % history.size()];
    }

    /** What is booked for one future cycle. Not bytes, which the compiler must take to alias all.
     */
    struct Booking {
        std::uint16_t issued = 0;
        std::uint16_t accesses = 0;
        std::uint32_t freedEntries = 0; // of the issue queue
    };

    /** The in-order stages. */
    struct Front {
        Cycle fetch = 0;
        Cycle dispatch = 0;
        Cycle commit = 0;
        unsigned fetched = 0; // in that cycle
        unsigned dispatched = 0;
        unsigned committed = 0;
        unsigned queued = 0; // in the issue queue
        Cycle dispatchBlocked = 0;
        Cycle kernelCycles = 0;
        std::uint32_t uops = 0;             // so far
        std::uint32_t firstAfterSquash = 0; // by that count
        std::uint32_t fetchDelays = 0;      // since then
        std::uint32_t loads = 0;
        std::uint32_t stores = 0;
    };

    /** The youngest store to a word. */
    struct StoreRecord {
        std::uint64_t address = 0;
        std::uint64_t pc = 0;
        Cycle issue = 0;
        Cycle written = 0;
        unsigned size = 0;
    };

    struct Arrival {
        std::uint32_t line = 0;
        bool awaited = false; // by an access, and so it has an entry in the miss queue
        Cycle cycle = 0;
    };

    Booking &booking(Cycle cycle) { return bookings[cycle % bookings.size()]; }
    StoreRecord &storeTo(std::uint64_t word) { return stores[word % stores.size()]; }

    void dispatch(Front &state, Cycle earliest);
    Cycle bookCompute(Cycle cycle);
    Cycle bookAccess(Cycle cycle);
    Cycle ordered(const Step &step, const Front &state, Cycle ready) const;
    template <bool Taint> void runAll(const Step *first, const Step *last);
    [[nodiscard]] Cycle visibleAt(Cycle lastCommit) const;
    [[nodiscard]] Cycle operandsUntainted(const Uop &uop) const;
    [[nodiscard]] bool hitsL1(const Step &step, Cycle issue) const;
    Cycle guarded(const Step &step, Cycle lastCommit, Cycle issue);
    void replayed(const Step &load, const StoreRecord &store);
    void committed(Cycle commit);
    Cycle issueAccess(const Step &step, const Front &state, Cycle ready);
    Cycle accessLine(const Step &step, Cycle start);
    const StoreRecord *violatedStore(const Step &step, Cycle issue);
    Cycle loadResult(const Step &step, Cycle issue);
    void writeStore(const Step &step, Front &state, Cycle issue);
    Cycle wrongPathUops(Front state, Cycle cause);
    void squash(Front &state, Cycle cause, Cycle wrongUops) const;
    void account(const Step &step, const Front &state, Cycle commit);

    const Machine machine;
    const unsigned invalidateCycles;
    MissPath misses;
    PageWalker walker;
    RefillMemory refills;
    Guard hardware;
    PolicyEvents events;
    /** The access that is being timed, if a policy with hooks has judged it. */
    std::optional<Judged> followed;

    Front front;
    std::array<Cycle, RegisterCount> readyAt{};
    std::array<Cycle, RegisterCount> untaintedAt{}; // only for a scheme that needs it
    History dispatches{};
    History commits{};
    History loadCommits{};
    History storeWrites{};
    std::array<Booking, 1 << 16> bookings{};

    Cycle branchesResolved = 0;     // issue of the last of the control micro-ops so far
    Cycle storesResolved = 0;       // and of the stores
    Cycle passedStoresResolved = 0; // and of those that a load follows
    bool bypassDisabled = false;
    Cycle memoryBlocked = 0;
    Cycle storesWritten = 0;
    StoreSets storeSets;
    std::array<StoreRecord, 256> stores{};
    std::array<Arrival, 256> arrivals{};
    std::uint64_t violations = 0;
    CpiStack stack;
    bool held = false; // the micro-op that is being timed
};

} // namespace perspective::model
