// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/core/pipeline.hh"

#include <algorithm>
#include <utility>

namespace perspective::model {
namespace {

using Kind = Uop::Kind;
using std::max;

constexpr unsigned ComputeUnits = 6;
constexpr unsigned AccessUnits = 4;
/** Micro-ops that fit between fetch and dispatch. */
constexpr unsigned FrontQueueEntries = 66;

template <class... Rest> constexpr Cycle latest(Cycle first, Rest... rest) {
    ((first = first < rest ? rest : first), ...);
    return first;
}

Page pageOf(const Step &step) { return {step.address, (step.events & Step::LargePage) != 0}; }

} // namespace

Pipeline::Pipeline(const Machine &machine, const Defence &defence, const GuestRam &ram)
    : machine(machine), invalidateCycles(defence.invalidateCycles), walker(machine),
      refills(machine, ram, misses, walker), hardware(defence.settings, refills),
      storeSets(machine.storeSetEntries) {}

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
    while (booking(cycle).issued == machine.width ||
           booking(cycle).issued == ComputeUnits + booking(cycle).accesses) {
        ++cycle;
    }
    ++booking(cycle).issued;
    return cycle;
}

inline Cycle Pipeline::bookAccess(Cycle cycle) {
    while (booking(cycle).issued == machine.width || booking(cycle).accesses == AccessUnits) {
        ++cycle;
    }
    ++booking(cycle).issued;
    ++booking(cycle).accesses;
    return cycle;
}

inline Cycle Pipeline::ordered(const Step &step, const Front &state, Cycle ready) const {
    const bool stalls = (step.events & Step::Stalls) != 0;
    if ((step.uop->order & Uop::AtHead) != 0) {
        const Cycle oldest = max(state.commit, storesWritten + 1) + delay::CommitToIssue;
        return latest(ready, oldest, state.dispatch + 2) + (stalls ? step.accessCycles : 0);
    }
    if (stalls || (step.events & Step::Invalidates) != 0) {
        return max(ready, state.commit) + (stalls ? step.accessCycles : invalidateCycles);
    }
    return ready;
}

/** The next micro-op is visible if what it waits for issues in this cycle: the older goes first. */
inline Cycle Pipeline::visibleAt(Cycle lastCommit) const {
    switch (hardware.settings().threatModel) {
    case ThreatModel::Spectre:
        return branchesResolved;
    case ThreatModel::Bypass:
        return max(branchesResolved, passedStoresResolved);
    case ThreatModel::Futuristic:
        break;
    }
    return max<Cycle>(lastCommit, 1) - 1;
}

inline Cycle Pipeline::operandsUntainted(const Uop &uop) const {
    return latest(untaintedAt[uop.sources[0]], untaintedAt[uop.sources[1]],
                  untaintedAt[uop.sources[2]]);
}

inline bool Pipeline::hitsL1(const Step &step, Cycle issue) const {
    const Arrival &arrival = arrivals[step.line % arrivals.size()];
    const bool inFlight = (arrival.line == step.line &&
                           arrival.cycle > issue + step.accessCycles + delay::IssueToAccess) ||
                          walker.isWalking(pageOf(step), issue + delay::IssueToAccess);
    return step.walkCycles == 0 && (step.events & Step::Missed) == 0 && !inFlight;
}

/** When an access or a branch that could issue in this cycle does, under the scheme. */
[[gnu::noinline]] Cycle Pipeline::guarded(const Step &step, Cycle lastCommit, Cycle issue) {
    const Uop &uop = *step.uop;
    const bool branch = uop.kind == Kind::Branch;
    const auto kind = branch                   ? Transmitter::Kind::Branch
                      : uop.kind == Kind::Load ? Transmitter::Kind::Load
                                               : Transmitter::Kind::Store;
    // Linux runs in the upper half, and only there.
    const bool kernelMode = !isUserAddress(VirtAddr{uop.pc});
    if (!hardware.covers(kind, kernelMode)) {
        return issue;
    }
    Transmitter transmitter{kind, kernelMode, {uop.pc}, {step.address}, uop.size};
    const Cycle wake = branch ? delay::Wake : 0;
    const Cycle untainted = hardware.needs().taint ? operandsUntainted(uop) + wake : 0;
    transmitter.tainted = untainted > issue;
    transmitter.hitsL1 = hardware.needs().l1 && !branch && hitsL1(step, issue);

    refills.deliverUpTo(issue, hardware.views());
    events.deliverUpTo(issue, hardware);
    const Decision decision = hardware.decide(transmitter);
    const Cycle released = decision.untilUntainted ? untainted : visibleAt(lastCommit) + wake;
    const Cycle early = released > issue ? released - issue + 1 : 0;
    refills.setClock(max(issue, released) + delay::IssueToAccess);
    hardware.reachedVisibility(decision, early);
    if (hardware.hasHooks() && !branch) {
        followed = {transmitter, decision};
        events.at(max(issue, released), &Scheme::visible, *followed);
    }
    if (!decision.mustWait() || early == 0) {
        return issue;
    }
    held = true;
    if (onHold) {
        onHold(transmitter, decision.cause, early);
    }
    return branch ? released : bookAccess(released + delay::Reissue);
}

/** The load has passed a store to its address. Its replay keeps its decision. */
[[gnu::noinline]] void Pipeline::replayed(const Step &load, const StoreRecord &store) {
    if (followed) {
        events.at(store.issue, &Scheme::squashed, *followed);
    }
    if (onBypass) {
        const bool covered = hardware.settings().threatModel != ThreatModel::Spectre;
        onBypass({load.uop->pc,
                  {store.pc, store.address, store.size, true},
                  covered || branchesResolved >= store.issue});
    }
}

[[gnu::noinline]] void Pipeline::committed(Cycle commit) {
    if (followed) {
        events.at(commit, &Scheme::committed, *followed);
    }
    followed.reset();
}

Decision Pipeline::judge(const Transmitter &transmitter) {
    if (!hardware.covers(transmitter.kind, transmitter.kernelMode)) {
        return {};
    }
    refills.deliverUpTo(branchesResolved, hardware.views());
    events.deliverUpTo(branchesResolved, hardware);
    const Decision decision = hardware.decide(transmitter);
    hardware.squashed(decision);
    if (hardware.hasHooks() && transmitter.kind != Transmitter::Kind::Branch) {
        events.at(branchesResolved + 1, &Scheme::squashed, {transmitter, decision});
    }
    return decision;
}

/** The cycle of the issue that goes through, after any hold and any page walk. */
inline Cycle Pipeline::issueAccess(const Step &step, const Front &state, Cycle ready) {
    // An access that finds a barrier in flight waits for that alone, and not for its store set.
    const Cycle predicted = storeSets.notBefore(step.uop->pc);
    ready = max(ready, state.dispatch <= memoryBlocked ? memoryBlocked : predicted);
    Cycle issue = bookAccess(ready);
    if (hardware.everHolds()) {
        issue = guarded(step, state.commit, issue);
    }
    return max(issue,
               walker.translate(pageOf(step), issue + delay::IssueToAccess, step.walkCycles));
}

/** When an access that reaches the L1 in this cycle has its line. */
inline Cycle Pipeline::accessLine(const Step &step, Cycle start) {
    Arrival &arrival = arrivals[step.line % arrivals.size()];
    Cycle done = start + step.accessCycles;
    const bool missed = (step.events & Step::Missed) != 0;
    if (missed || (arrival.line == step.line && arrival.cycle > done)) {
        if (missed || !arrival.awaited) {
            Cycle &entry = misses.queueEntry();
            start = max(start, entry);
            entry = missed ? misses.transfer(start + step.accessCycles)
                           : max(start + step.accessCycles, arrival.cycle);
            arrival = {step.line, true, entry};
        }
        done = arrival.cycle;
    }
    if (step.prefetchCycles != 0) {
        const std::uint32_t ahead = step.line + step.prefetchStride;
        arrivals[ahead % arrivals.size()] = {ahead, false,
                                             misses.transfer(start + 1 + step.prefetchCycles)};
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
inline void Pipeline::writeStore(const Step &step, Front &state, Cycle issue) {
    storesWritten = accessLine(step, max(state.commit + 1, storesWritten));
    at(storeWrites, state.stores++) = storesWritten;
    storeTo(step.address >> 3) = {step.address, step.uop->pc, issue, storesWritten, step.uop->size};
}

/**
 * How many micro-ops have entered the ROB down a wrong path by this cycle. Its code is taken to be
 * like that before it: as quick to fetch, and as likely to wait in the issue queue.
 */
[[gnu::noinline]] Cycle Pipeline::wrongPathUops(const Front state, Cycle cause) {
    const Cycle uops = state.uops - state.firstAfterSquash + 1;
    const Cycle fetchCycles = max<Cycle>(state.fetchDelays + uops / machine.width / 2, 1);
    const Cycle cycles = max(cause, state.dispatch) - state.dispatch + 2;
    const Cycle fetched = std::min(cycles * uops / fetchCycles, cycles * machine.width);

    unsigned inFlight = 0;
    unsigned olderAtCause = 0;
    for (; inFlight < machine.robEntries && at(commits, state.uops - inFlight - 1) > state.dispatch;
         ++inFlight) {
        olderAtCause += at(commits, state.uops - inFlight - 1) > cause ? 1 : 0;
    }
    unsigned waiting = state.queued;
    for (Cycle ahead = 1; ahead <= delay::CommitToDispatch + 1; ++ahead) {
        waiting -= booking(state.dispatch + ahead).freedEntries;
    }
    const Cycle untilQueueFills = (inFlight + 1) * machine.iqEntries / max(waiting, 1U);
    return std::min({fetched, untilQueueFills, Cycle{machine.robEntries - olderAtCause}});
}

/** Fetch starts afresh, because of what issued in this cycle. The ROB empties at its width. */
inline void Pipeline::squash(Front &state, Cycle cause, Cycle wrongUops) const {
    state.dispatchBlocked =
        max(state.dispatchBlocked, cause + delay::SquashToDispatch + wrongUops / machine.width);
    state.fetch = cause + delay::Redirect;
    state.fetched = 0;
    state.fetchDelays = 0;
    state.firstAfterSquash = state.uops;
}

inline void Pipeline::account(const Step &step, const Front &state, Cycle commit) {
    const CpiStack::Part waitsFor = std::exchange(held, false)     ? CpiStack::Held
                                    : step.uop->kind >= Kind::Load ? CpiStack::Memory
                                                                   : CpiStack::Execute;
    stack.add(state.commit, commit,
              {state.fetch, state.dispatch, state.uops == state.firstAfterSquash, waitsFor});
}

void Pipeline::run(const Step *first, const Step *last) {
    hardware.needs().taint ? runAll<true>(first, last) : runAll<false>(first, last);
}

// Flattened, so that `state` can stay in registers.
template <bool Taint> [[gnu::flatten]] void Pipeline::runAll(const Step *first, const Step *last) {
    Front state = front;
    Step crowded;
    for (const Step *next = first; next != last; ++next) {
        const Uop &uop = *next->uop;
        const Step *step = next;
        if (refills.hasRefilled() && uop.kind >= Kind::Load) {
            crowded = refills.crowded(*next);
            step = &crowded;
        }

        Cycle fetch =
            max(state.fetch + max<Cycle>(step->fetchDelay, state.fetched == machine.width ? 1 : 0),
                at(dispatches, state.uops - FrontQueueEntries) + delay::DispatchToFetch);
        if (step->fetchedLines != 0) {
            fetch = misses.transfer(fetch);
            for (unsigned line = 1; line < step->fetchedLines; ++line) {
                misses.transfer(fetch);
            }
        }
        state.fetched = fetch == state.fetch ? state.fetched + 1 : 1;
        state.fetch = fetch;
        state.fetchDelays += step->fetchDelay;

        Cycle freed = at(commits, state.uops - machine.robEntries);
        if (uop.kind >= Kind::Load) {
            freed = max(freed, uop.kind == Kind::Load
                                   ? at(loadCommits, state.loads - machine.lqEntries)
                                   : at(storeWrites, state.stores - machine.sqEntries));
        }
        if ((uop.order & Uop::WaitsToEnter) != 0) {
            freed = max(state.commit, storesWritten);
        }
        dispatch(state, latest(fetch + delay::FetchToDispatch, freed + delay::CommitToDispatch,
                               state.dispatchBlocked));

        Cycle ready = latest(state.dispatch, readyAt[uop.sources[0]], readyAt[uop.sources[1]],
                             readyAt[uop.sources[2]]);
        if ((uop.order | (step->events & Step::Invalidates)) != 0) {
            ready = ordered(*step, state, ready);
        }

        Cycle issue = 0;
        Cycle result = 0;
        if (uop.kind < Kind::Load) {
            if (Taint && uop.kind == Kind::Branch && operandsUntainted(uop) + delay::Wake > ready) {
                ready = guarded(*step, state.commit, ready);
            }
            issue = bookCompute(ready);
            result = issue + uop.latency;
            branchesResolved = max(branchesResolved, uop.kind == Kind::Branch ? issue : 0);
        } else if (uop.kind == Kind::Store) {
            issue = issueAccess(*step, state, ready);
            storeSets.storeIssued(uop.pc, issue);
            storesResolved = max(storesResolved, issue);
            result = issue + 1;
        } else {
            passedStoresResolved = storesResolved;
            if (bypassDisabled && storesResolved > ready) {
                ready = storesResolved + delay::Reissue;
            }
            issue = issueAccess(*step, state, ready);
            if (const StoreRecord *store = violatedStore(*step, issue)) {
                ++violations;
                storeSets.learn(store->pc, uop.pc);
                squash(state, store->issue, wrongPathUops(state, store->issue));
                replayed(*step, *store);
                --state.queued;
                dispatch(state, max(state.fetch + delay::FetchToDispatch, state.dispatchBlocked));
                issue = bookAccess(state.dispatch);
            }
            result = loadResult(*step, issue);
        }
        readyAt[uop.results[0]] = readyAt[uop.results[1]] = result;
        if constexpr (Taint) {
            untaintedAt[uop.results[0]] = untaintedAt[uop.results[1]] =
                uop.kind == Kind::Load ? visibleAt(state.commit) : operandsUntainted(uop);
        }
        // An access keeps its entry until it is done. Bookings reach only so far ahead.
        const Cycle leaves = (uop.kind < Kind::Load ? issue : result) + delay::CommitToDispatch;
        ++booking(std::min<Cycle>(leaves, state.dispatch + bookings.size() - 1)).freedEntries;

        const Cycle commit = max(result + delay::ResultToCommit,
                                 state.commit + (state.committed == machine.width ? 1 : 0));
        state.committed = commit == state.commit ? state.committed + 1 : 1;
        state.kernelCycles += isUserAddress(VirtAddr{uop.pc}) ? 0 : commit - state.commit;
        account(*step, state, commit);
        state.commit = commit;
        if (followed) {
            committed(commit);
        }
        at(dispatches, state.uops) = state.dispatch;
        at(commits, state.uops++) = commit;
        if (uop.kind == Kind::Load) {
            at(loadCommits, state.loads++) = commit;
        } else if (uop.kind == Kind::Store) {
            writeStore(*step, state, issue);
        }

        if ((uop.order | (step->events & Step::Mispredicted)) != 0) {
            if ((step->events & Step::Mispredicted) != 0) {
                const bool trapped = (step->events & Step::IntoBarrier) != 0;
                squash(state, issue, trapped ? 0 : wrongPathUops(state, issue));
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
