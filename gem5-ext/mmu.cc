// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/mmu.hh"

#include <algorithm>
#include <utility>

#include "base/trace.hh"
#include "cpu/o3/cpu.hh"
#include "cpu/o3/dyn_inst.hh"
#include "debug/Perspective.hh"
#include "gem5-ext/l1_probe.hh"
#include "gem5-ext/privilege.hh"
#include "gem5-ext/stale_fetch.hh"
#include "sim/system.hh"

namespace gem5
{

namespace
{

using Kind = perspective::Transmitter::Kind;

Kind
kindOf(BaseMMU::Mode mode)
{
    return mode == BaseMMU::Read ? Kind::Load : Kind::Store;
}

} // anonymous namespace

PerspectiveMMU::PerspectiveMMU(const Params &p)
    : X86ISA::MMU(p), unit(*p.unit), guard(unit.guard()), hooks(guard),
      msrs(unit),
      // After the CPU, so that a branch frees its loads in its own cycle.
      tickEvent([this] { tick(); }, name() + ".tick", false,
                Event::CPU_Tick_Pri + 1)
{}

PerspectiveMMU::~PerspectiveMMU() = default;

void
PerspectiveMMU::startup()
{
    attach();
}

void
PerspectiveMMU::takeOverFrom(BaseMMU *old_mmu)
{
    const auto *old = dynamic_cast<PerspectiveMMU *>(old_mmu);
    fatal_if(!old || &old->unit != &unit,
             "%s: a CPU must share its unit with the one that it replaces",
             name());
    X86ISA::MMU::takeOverFrom(old_mmu);
    attach();
}

void
PerspectiveMMU::attach()
{
    thread = nullptr;
    for (ThreadContext *tc : unit.params().system->threads) {
        if (tc->getMMUPtr() != this)
            continue;
        fatal_if(thread, "%s: SMT is not modelled", name());
        thread = tc;
    }
    if (!thread) // switched out
        return;
    unit.setThread(thread);
    unit.onControl = nullptr;

    auto *cpu = dynamic_cast<o3::CPU *>(thread->getCpuPtr());
    if (!cpu)
        return;
    fatal_if(guard.needs().l1 && !unit.params().l1d,
             "%s: this scheme needs an L1D", name());
    unit.cycles().watch(*cpu);
    taint.reset();
    tracker = std::make_unique<PerspectiveTracker>(
        *cpu, guard.settings().threatModel);
    if (guard.everHolds())
        tracker->watchSpeculation();
    if (guard.needs().taint)
        taint = std::make_unique<PerspectiveTaint>(*cpu, *tracker, unit);

    mitigations = std::make_unique<PerspectiveMitigations>(
        *cpu, *thread, unit.mitigations(), std::array{itb, dtb});
    unit.onControl = [this](bool barrier) {
        mitigations->controlWritten(unit.control(), barrier);
        mitigations->refetch();
    };
    mitigations->controlWritten(unit.control(), false);
}

Fault
PerspectiveMMU::translateAtomic(const RequestPtr &req, ThreadContext *tc,
                                Mode mode)
{
    if (const auto msr = PerspectiveMsrs::numberOf(req))
        return msrs.map(req, *msr, tc, mode);
    return X86ISA::MMU::translateAtomic(req, tc, mode);
}

void
PerspectiveMMU::translateTiming(const RequestPtr &req, ThreadContext *tc,
                                Translation *translation, Mode mode)
{
    const Fragment access{req, tc, translation, mode};
    const auto msr = PerspectiveMsrs::numberOf(req);
    if (msr && tracker) {
        msrs.translate(access, *msr);
        if (msrs.busy())
            keepTicking();
    } else if (msr) {
        access.finish(msrs.map(req, *msr, tc, mode));
    } else if (!tracker || isInternal(req)) {
        goAhead(access);
    } else if (mode == Execute) {
        // Instruction fetch is outside the threat model, so it is never held.
        goAhead({req, tc, refetchingIfStale(translation, tc), mode});
    } else {
        translateData(access);
    }
}

void
PerspectiveMMU::goAhead(const Fragment &access)
{
    X86ISA::MMU::translateTiming(access.req, access.tc, access.translation,
                                 access.mode);
}

void
PerspectiveMMU::translateData(const Fragment &access)
{
    if (unit.control().disablesBypass() && access.mode == Read &&
        access.inst()->seqNum > tracker->oldestPendingStore()) {
        behindStores.push_back(access);
        access.translation->markDelayed();
        keepTicking();
    } else if (Speculative *entry = guard.everHolds()
                                        ? judge(access, inKernel(thread))
                                        : nullptr) {
        entry->held.push_back(access);
        access.translation->markDelayed();
    } else {
        goAhead(access);
    }
}

perspective::Transmitter
PerspectiveMMU::describe(const Fragment &access, bool kernel_mode) const
{
    auto &request = access.request();
    const o3::DynInstPtr &inst = request.instruction();
    perspective::Transmitter transmitter{kindOf(access.mode),
                                         kernel_mode,
                                         {inst->pcState().instAddr()},
                                         {request._addr},
                                         request._size};
    transmitter.tainted = taint && taint->rootOf(inst) > tracker->frontier();
    transmitter.hitsL1 =
        guard.needs().l1 &&
        hitsL1(*static_cast<X86ISA::TLB *>(dtb), *unit.params().l1d,
               request._addr, request._size);
    return transmitter;
}

PerspectiveMMU::Speculative *
PerspectiveMMU::judge(const Fragment &access, bool kernel_mode)
{
    if (!guard.covers(kindOf(access.mode), kernel_mode))
        return nullptr;

    auto &request = access.request();
    const o3::DynInstPtr &inst = request.instruction();
    // A strictly ordered load comes back once it is the oldest instruction.
    if (inst->seqNum == lastUnspeculative || inst->isAtCommit())
        return nullptr;

    auto entry = std::partition_point(
        speculative.begin(), speculative.end(),
        [&](const auto &other) { return other.inst->seqNum < inst->seqNum; });
    // Later fragments share the decision that the first made for them all.
    if (entry == speculative.end() || entry->inst != inst) {
        const perspective::Transmitter transmitter =
            describe(access, kernel_mode);
        const perspective::Decision decision = guard.decide(transmitter);
        if (guard.hasHooks()) {
            hooks.follow(inst, {transmitter, decision});
            keepTicking();
        }
        if (inst->seqNum <= tracker->frontier()) {
            lastUnspeculative = inst->seqNum;
            guard.reachedVisibility(decision, 0);
            hooks.visible(inst);
            return nullptr;
        }
        DPRINTF(Perspective, "[sn:%d] %s %#x at %s\n", inst->seqNum,
                decision.mustWait() ? "holds" : "speculates on", request._addr,
                inst->pcState());
        const perspective::Sequence awaited = taint && decision.untilUntainted
                                                  ? taint->rootOf(inst)
                                                  : inst->seqNum;
        entry = speculative.insert(
            entry, {inst, decision, unit.curCycle(), awaited, {}});
        keepTicking();
    }
    return entry->decision.mustWait() ? &*entry : nullptr;
}

bool
PerspectiveMMU::busy() const
{
    return !speculative.empty() || msrs.busy() || !behindStores.empty() ||
           hooks.following();
}

void
PerspectiveMMU::keepTicking()
{
    if (!tickEvent.scheduled())
        schedule(tickEvent, unit.clockEdge());
}

void
PerspectiveMMU::tick()
{
    advanceSpeculative();
    if (msrs.busy())
        msrs.advance(tracker->oldestUncommitted());
    advanceBehindStores();
    hooks.advance();
    if (busy()) {
        reschedule(tickEvent, unit.nextCycle(), true);
    } else if (drainState() == DrainState::Draining) {
        signalDrainDone();
    }
}

void
PerspectiveMMU::advanceSpeculative()
{
    // Squashes start from the youngest, and no probe reports them in time.
    while (!speculative.empty() && speculative.back().inst->isSquashed()) {
        retire(speculative.back());
        speculative.pop_back();
    }
    if (speculative.empty())
        return;

    const perspective::Sequence frontier = tracker->frontier();
    while (!speculative.empty() &&
           speculative.front().inst->seqNum <= frontier) {
        retire(speculative.front());
        speculative.pop_front();
    }
    if (taint)
        releaseUntainted(frontier);
}

void
PerspectiveMMU::releaseUntainted(perspective::Sequence frontier)
{
    for (auto entry = speculative.begin(); entry != speculative.end();) {
        if (entry->awaited <= frontier) {
            retire(*entry);
            entry = speculative.erase(entry);
        } else {
            ++entry;
        }
    }
}

void
PerspectiveMMU::retire(const Speculative &entry)
{
    if (entry.inst->isSquashed()) {
        guard.squashed(entry.decision);
        for (const Fragment &fragment : entry.held)
            fragment.abandon();
        return;
    }
    DPRINTF(Perspective, "[sn:%d] is visible\n", entry.inst->seqNum);
    if (!entry.held.empty())
        unit.cycles().held(entry.inst);
    for (const Fragment &fragment : entry.held)
        goAhead(fragment);
    // It lost its turn in the cycle of issue too.
    guard.reachedVisibility(entry.decision, unit.curCycle() - entry.since + 1);
    hooks.visible(entry.inst);
}

void
PerspectiveMMU::advanceBehindStores()
{
    if (behindStores.empty())
        return;
    const perspective::Sequence store = tracker->oldestPendingStore();
    for (const Fragment &load : std::exchange(behindStores, {})) {
        const auto &inst = load.inst();
        if (inst->isSquashed())
            load.abandon();
        else if (inst->seqNum > store)
            behindStores.push_back(load);
        else
            translateData(load);
    }
}

DrainState
PerspectiveMMU::drain()
{
    return busy() ? DrainState::Draining : DrainState::Drained;
}

} // namespace gem5
