// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/pipeline.hh"

#include <algorithm>

namespace perspective::model {
namespace {

using Kind = Uop::Kind;
using std::max;

constexpr unsigned ComputeUnits = 6;
constexpr unsigned AccessUnits = 4;
/** Micro-ops that fit between fetch and dispatch. */
constexpr unsigned FrontQueueEntries = 66;
/** Micro-ops that fetch brings each cycle down a wrong path, which must then leave the ROB. */
constexpr unsigned WrongPathRate = 4;

} // namespace

Pipeline::Pipeline(const Machine &machine, const Defence &defence, const GuestRam &ram)
    : machine(machine), invalidateCycles(defence.invalidateCycles), refills(machine, ram),
      hardware(defence.settings, refills), frontQueue(FrontQueueEntries), rob(machine.robEntries),
      loadQueue(machine.lqEntries), storeQueue(machine.sqEntries) {}

/** Move dispatch on to the first cycle, from `earliest`, with a free slot and a queue entry. */
inline void Pipeline::dispatch(Front &state, Cycle earliest) {
    earliest = max(earliest, state.dispatch + (state.dispatched == machine.width ? 1 : 0));
    while (state.dispatch < earliest || state.queued >= machine.iqEntries) {
        booking(state.dispatch) = {};
        state.queued -= booking(++state.dispatch).freedEntries;
        state.dispatched = 0;
    }
    ++state.dispatched;
    ++state.queued;
}

inline Cycle Pipeline::bookCompute(Cycle cycle) {
    while (booking(cycle).computes == ComputeUnits ||
           unsigned{booking(cycle).computes} + booking(cycle).accesses == machine.width) {
        ++cycle;
    }
    ++booking(cycle).computes;
    return cycle;
}

inline Cycle Pipeline::bookAccess(Cycle cycle) {
    while (booking(cycle).accesses == AccessUnits ||
           unsigned{booking(cycle).computes} + booking(cycle).accesses == machine.width) {
        ++cycle;
    }
    ++booking(cycle).accesses;
    return cycle;
}

inline Cycle Pipeline::ordered(const Step &step, const Front &state, Cycle ready) const {
    if ((step.uop->order & Uop::AtHead) != 0) {
        const Cycle oldest = max(state.commit, storesWritten + 1) + delay::CommitToIssue;
        return max({ready, oldest, state.dispatch + 2});
    }
    if ((step.events & Step::Invalidates) != 0) {
        return max(ready, state.commit) + invalidateCycles;
    }
    return ready;
}

/** When an access that could issue in this cycle does, under the scheme. */
inline Cycle Pipeline::guarded(const Step &step, const Front &state, Cycle issue) {
    const Uop &uop = *step.uop;
    const auto kind = uop.kind == Kind::Load ? Transmitter::Kind::Load : Transmitter::Kind::Store;
    // Linux runs in the upper half, and only there.
    const bool kernelMode = !isUserAddress(VirtAddr{uop.pc});
    if (!hardware.covers(kind, kernelMode)) {
        return issue;
    }
    // It is visible if what it waits for issues in the same cycle, since the older goes first.
    const bool spectre = hardware.settings().threatModel == ThreatModel::Spectre;
    const Cycle visible = spectre ? branchesResolved : max<Cycle>(state.commit, 1) - 1;

    refills.deliverUpTo(issue, hardware.views());
    const Decision decision =
        hardware.decide({kind, kernelMode, {uop.pc}, {step.address}, uop.size});
    refills.setClock(max(issue, visible) + delay::IssueToAccess);
    hardware.reachedVisibility(decision, visible > issue ? visible - issue + 1 : 0);
    return decision.mustWait() && visible > issue ? bookAccess(visible + delay::Reissue)
                                                  : issue;
}

/** The cycle of the issue that goes through, after any hold and any page walk. */
inline Cycle Pipeline::issueAccess(const Step &step, const Front &state, Cycle ready) {
    ready = max({ready, memoryBlocked, storeSets.notBefore(step.uop->pc)});
    const Cycle issue = guarded(step, state, bookAccess(ready));
    if (step.walkCycles != 0) {
        walkerFree = max(issue + delay::IssueToAccess, walkerFree) + step.walkCycles;
        walkedPage = step.address >> PageShift;
    }
    return step.address >> PageShift == walkedPage ? max(issue, walkerFree) : issue;
}

/** When an access that reaches the L1 in this cycle has its line. */
inline Cycle Pipeline::accessLine(const Step &step, Cycle start) {
    Arrival &arrival = arrivals[step.line % arrivals.size()];
    Cycle done = start + step.accessCycles;
    if ((step.events & Step::Missed) != 0) {
        arrival = {step.line, done};
    } else if (arrival.line == step.line) {
        done = max(done, arrival.cycle);
    }
    if (step.prefetchCycles != 0) {
        const std::uint32_t ahead = step.line + step.prefetchStride;
        arrivals[ahead % arrivals.size()] = {ahead, start + 1 + step.prefetchCycles};
    }
    return done;
}

/** An older store that issues after this load. The core compares addresses in 16-byte units. */
inline const Pipeline::StoreRecord *Pipeline::violatedStore(const Step &step, Cycle issue) {
    for (const std::uint64_t word : {step.address >> 3, step.address >> 3 ^ 1}) {
        const StoreRecord &store = storeTo(word);
        if (store.issue > issue && store.address >> 3 == word) {
            return &store;
        }
    }
    return nullptr;
}

inline Cycle Pipeline::loadResult(const Step &step, Cycle issue) {
    const StoreRecord &store = storeTo(step.address >> 3);
    const std::uint64_t end = step.address + step.uop->size;
    const std::uint64_t storeEnd = store.address + store.size;
    if (store.written > issue + machine.l1d.latency && step.address < storeEnd &&
        store.address < end) {
        if (store.address <= step.address && end <= storeEnd) {
            return issue + delay::Forward;
        }
        issue = store.written; // the store has only some of the bytes
    }
    return accessLine(step, issue + delay::IssueToAccess);
}

/** Total store order: committed stores go to the cache one at a time. */
inline void Pipeline::writeStore(const Step &step, Cycle issue, Cycle commit) {
    storesWritten = accessLine(step, max(commit + 1, storesWritten));
    storeQueue.push(storesWritten);
    storeTo(step.address >> 3) = {step.address, step.uop->pc, issue, storesWritten, step.uop->size};
}

/** Fetch starts afresh, because of what issued in this cycle. */
inline void Pipeline::squash(Front &state, Cycle cause) const {
    const Cycle wrongPath = std::min<Cycle>((max(cause, state.fetch) - state.fetch) * WrongPathRate,
                                            machine.robEntries / 2);
    state.dispatchBlocked =
        max(state.dispatchBlocked, cause + delay::Redirect + wrongPath / machine.width);
    state.fetch = cause + delay::Redirect;
    state.fetched = 0;
}

void Pipeline::run(const Step *first, const Step *last) {
    Front state = front;
    for (const Step *step = first; step != last; ++step) {
        const Uop &uop = *step->uop;

        const Cycle fetch =
            max(state.fetch + max<Cycle>(step->fetchDelay, state.fetched == machine.width ? 1 : 0),
                frontQueue.oldest() + delay::DispatchToFetch);
        state.fetched = fetch == state.fetch ? state.fetched + 1 : 1;
        state.fetch = fetch;

        Cycle freed = rob.oldest();
        if (uop.kind >= Kind::Load) {
            freed = max(freed, (uop.kind == Kind::Load ? loadQueue : storeQueue).oldest());
        }
        if ((uop.order & Uop::WaitsToEnter) != 0) {
            freed = max(state.commit, storesWritten);
        }
        dispatch(state, max({fetch + delay::FetchToDispatch, freed + delay::CommitToDispatch,
                             state.dispatchBlocked}));

        Cycle ready = max({state.dispatch, readyAt[uop.sources[0]], readyAt[uop.sources[1]],
                           readyAt[uop.sources[2]]});
        if ((uop.order | (step->events & Step::Invalidates)) != 0) {
            ready = ordered(*step, state, ready);
        }

        Cycle issue = 0;
        Cycle result = 0;
        if (uop.kind < Kind::Load) {
            issue = bookCompute(ready);
            result = issue + uop.latency;
            branchesResolved = max(branchesResolved, uop.kind == Kind::Branch ? issue : 0);
        } else if (uop.kind == Kind::Store) {
            issue = issueAccess(*step, state, ready);
            storeSets.storeIssued(uop.pc, issue);
            result = issue + 1;
        } else {
            issue = issueAccess(*step, state, ready);
            if (const StoreRecord *store = violatedStore(*step, issue)) {
                ++violations;
                storeSets.learn(store->pc, uop.pc);
                squash(state, store->issue);
                --state.queued;
                dispatch(state, max(state.fetch + delay::FetchToDispatch, state.dispatchBlocked));
                issue = bookAccess(state.dispatch);
            }
            result = loadResult(*step, issue);
        }
        readyAt[uop.results[0]] = readyAt[uop.results[1]] = result;
        // An access keeps its entry until it is done. Bookings reach only so far ahead.
        const Cycle leaves = (uop.kind < Kind::Load ? issue : result) + delay::CommitToDispatch;
        ++booking(std::min<Cycle>(leaves, state.dispatch + bookings.size() - 1)).freedEntries;

        const Cycle commit = max(result + delay::ResultToCommit,
                                 state.commit + (state.committed == machine.width ? 1 : 0));
        state.committed = commit == state.commit ? state.committed + 1 : 1;
        state.commit = commit;
        frontQueue.push(state.dispatch);
        rob.push(commit);
        if (uop.kind == Kind::Load) {
            loadQueue.push(commit);
        } else if (uop.kind == Kind::Store) {
            writeStore(*step, issue, commit);
        }

        if ((uop.order | (step->events & Step::Mispredicted)) != 0) {
            if ((step->events & Step::Mispredicted) != 0) {
                squash(state, issue);
            }
            if ((uop.order & Uop::BlocksLater) != 0) {
                state.dispatchBlocked = max(commit, storesWritten + 1) + delay::CommitToDispatch;
            }
            if ((uop.order & Uop::BlocksMemory) != 0) {
                memoryBlocked = result;
            }
        }
    }
    front = state;
}

} // namespace perspective::model
