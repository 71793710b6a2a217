// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/mmu.hh"

#include <algorithm>
#include <utility>

#include "arch/x86/faults.hh"
#include "arch/x86/ldstflags.hh"
#include "arch/x86/x86_traits.hh"
#include "base/trace.hh"
#include "cpu/o3/cpu.hh"
#include "cpu/o3/dyn_inst.hh"
#include "cpu/o3/lsq.hh"
#include "debug/Perspective.hh"
#include "gem5-ext/l1_probe.hh"
#include "gem5-ext/privilege.hh"
#include "gem5-ext/stale_fetch.hh"
#include "mem/packet_access.hh"
#include "sim/faults.hh"
#include "sim/system.hh"

namespace gem5
{

namespace
{

using Kind = perspective::Transmitter::Kind;
using perspective::SpeculationControl;

/** MSRs and I/O ports, which are not memory and so are never held. */
bool
isInternal(const RequestPtr &req)
{
    return (req->getFlags() & X86ISA::SegmentFlagMask) ==
           X86ISA::segment_idx::Ms;
}

std::optional<uint32_t>
ourRegister(const RequestPtr &req)
{
    const Addr index = req->getVaddr() >> 3;
    const Addr msr = index & ~X86ISA::IntAddrPrefixMask;
    if (isInternal(req) &&
        (index & X86ISA::IntAddrPrefixMask) == X86ISA::IntAddrPrefixMSR &&
        (perspective::Registers::exists(msr) ||
         SpeculationControl::exists(msr))) {
        return msr;
    }
    return std::nullopt;
}

/** The registers are for the kernel alone, and all but one are write-only. */
Fault
registerFault(ThreadContext *tc, uint32_t msr, BaseMMU::Mode mode)
{
    if (inKernel(tc) &&
        (mode == BaseMMU::Write || msr == SpeculationControl::SpecCtrl)) {
        return NoFault;
    }
    return std::make_shared<X86ISA::GeneralProtection>(0);
}

/** Each data translation of an O3 CPU is made by one of its LSQ's requests. */
o3::LSQ::LSQRequest &
lsqRequest(BaseMMU::Translation *translation)
{
    return *static_cast<o3::LSQ::LSQRequest *>(translation);
}

Kind
kindOf(BaseMMU::Mode mode)
{
    return mode == BaseMMU::Read ? Kind::Load : Kind::Store;
}

} // anonymous namespace

PerspectiveMMU::PerspectiveMMU(const Params &p)
    : X86ISA::MMU(p), unit(*p.unit), guard(unit.guard()), hooks(guard),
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
    };
    unit.onControl(false);
}

void
PerspectiveMMU::mapRegister(const RequestPtr &req, uint32_t msr)
{
    req->setPaddr(req->getVaddr());
    req->setLocalAccessor([this, msr](ThreadContext *, PacketPtr pkt) {
        if (pkt->isRead()) {
            pkt->setLE<uint64_t>(unit.control().specCtrl());
            return Cycles(1);
        }
        unit.writeRegister(msr, pkt->getLE<uint64_t>());
        if (mitigations && SpeculationControl::exists(msr))
            mitigations->refetch();
        return Cycles(1);
    });
}

Fault
PerspectiveMMU::translateAtomic(const RequestPtr &req, ThreadContext *tc,
                                Mode mode)
{
    if (const auto msr = ourRegister(req)) {
        mapRegister(req, *msr);
        return registerFault(tc, *msr, mode);
    }
    return X86ISA::MMU::translateAtomic(req, tc, mode);
}

void
PerspectiveMMU::translateRegister(const Fragment &access, uint32_t msr)
{
    mapRegister(access.req, msr);
    const Fault fault = registerFault(thread, msr, access.mode);
    const bool controls = SpeculationControl::exists(msr);
    if (tracker && fault == NoFault && access.mode == Write &&
        (controls || msr == MSR_PERSPECTIVE_INVALIDATE)) {
        const Cycles stall = controls
                                 ? Cycles(unit.control().stallOfWrite(msr))
                                 : unit.params().invalidate_cycles;
        slowWrites.push_back(
            {lsqRequest(access.translation).instruction(), access, stall, {}});
        access.translation->markDelayed();
        keepTicking();
    } else {
        access.translation->finish(fault, access.req, thread, access.mode);
    }
}

void
PerspectiveMMU::translateTiming(const RequestPtr &req, ThreadContext *tc,
                                Translation *translation, Mode mode)
{
    if (mode == Execute) {
        // Instruction fetch is outside the threat model, so it is never held.
        if (tracker)
            translation = refetchingIfStale(translation, tc);
    } else if (isInternal(req)) {
        if (const auto msr = ourRegister(req))
            return translateRegister({req, translation, mode}, *msr);
    } else if (tracker) {
        return translateData({req, translation, mode});
    }
    X86ISA::MMU::translateTiming(req, tc, translation, mode);
}

void
PerspectiveMMU::translateData(const Fragment &access)
{
    if (unit.control().disablesBypass() && access.mode == Read &&
        lsqRequest(access.translation).instruction()->seqNum >
            tracker->oldestPendingStore()) {
        behindStores.push_back(access);
        access.translation->markDelayed();
        keepTicking();
    } else if (Speculative *entry = guard.everHolds()
                                        ? judge(access, inKernel(thread))
                                        : nullptr) {
        entry->held.push_back(access);
        access.translation->markDelayed();
    } else {
        X86ISA::MMU::translateTiming(access.req, thread, access.translation,
                                     access.mode);
    }
}

perspective::Transmitter
PerspectiveMMU::describe(const Fragment &access, bool kernel_mode) const
{
    auto &request = lsqRequest(access.translation);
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

    auto &request = lsqRequest(access.translation);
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
    return !speculative.empty() || !slowWrites.empty() ||
           !behindStores.empty() || hooks.following();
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
    advanceSlowWrites();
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
            abandon(fragment);
        return;
    }
    DPRINTF(Perspective, "[sn:%d] is visible\n", entry.inst->seqNum);
    if (!entry.held.empty())
        unit.cycles().held(entry.inst);
    for (const Fragment &fragment : entry.held) {
        X86ISA::MMU::translateTiming(fragment.req, thread,
                                     fragment.translation, fragment.mode);
    }
    // It lost its turn in the cycle of issue too.
    guard.reachedVisibility(entry.decision, unit.curCycle() - entry.since + 1);
    hooks.visible(entry.inst);
}

void
PerspectiveMMU::abandon(const Fragment &fragment)
{
    // The LSQ frees a request only when each of its fragments has finished.
    static const Fault squashed = std::make_shared<UnimpFault>("squashed");
    fragment.translation->finish(squashed, fragment.req, thread,
                                 fragment.mode);
}

/** Such a write cannot be undone, so it starts when it is the oldest. */
void
PerspectiveMMU::advanceSlowWrites()
{
    while (!slowWrites.empty()) {
        SlowWrite &next = slowWrites.front();
        if (next.inst->isSquashed()) {
            abandon(next.write);
        } else if (next.inst->seqNum > tracker->oldestUncommitted()) {
            return;
        } else {
            if (!next.until)
                next.until = unit.curCycle() + next.stall;
            if (unit.curCycle() < *next.until)
                return;
            next.write.translation->finish(NoFault, next.write.req, thread,
                                           next.write.mode);
        }
        slowWrites.pop_front();
    }
}

void
PerspectiveMMU::advanceBehindStores()
{
    if (behindStores.empty())
        return;
    const perspective::Sequence store = tracker->oldestPendingStore();
    for (const Fragment &load : std::exchange(behindStores, {})) {
        const auto &inst = lsqRequest(load.translation).instruction();
        if (inst->isSquashed())
            abandon(load);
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
