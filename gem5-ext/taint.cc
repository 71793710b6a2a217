// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/taint.hh"

#include <algorithm>

#include "cpu/o3/cpu.hh"
#include "cpu/o3/dyn_inst.hh"
#include "gem5-ext/privilege.hh"

namespace gem5
{

namespace
{

constexpr auto BranchKind = perspective::Transmitter::Kind::Branch;

/** The stock CPU shows its stages only to classes derived from it. */
struct Stages : o3::CPU
{
    static o3::IEW &iewOf(o3::CPU &cpu) { return cpu.*(&Stages::iew); }
};

} // anonymous namespace

PerspectiveTaint::PerspectiveTaint(o3::CPU &cpu, PerspectiveTracker &tracker,
                                   PerspectiveUnit &unit)
    : cpu(cpu), tracker(tracker), unit(unit),
      tickEvent([this] { tick(); }, unit.name() + ".taint", false,
                Event::CPU_Tick_Pri + 1)
{
    probes.listen<o3::DynInstPtr>(
        cpu, "Rename", [this](const o3::DynInstPtr &inst) { renamed(inst); });
    probes.listen<o3::DynInstPtr>(
        cpu, "Dispatch",
        [this](const o3::DynInstPtr &inst) { dispatched(inst); });
}

PerspectiveTaint::~PerspectiveTaint() = default;

perspective::Sequence
PerspectiveTaint::rootOf(const o3::DynInstPtr &inst) const
{
    perspective::Sequence root = 0;
    for (size_t i = 0; i < inst->numSrcRegs(); ++i) {
        const PhysRegIdPtr reg = inst->renamedSrcIdx(i);
        if (!reg->isFixedMapping() && reg->flatIndex() < roots.size())
            root = std::max(root, roots[reg->flatIndex()]);
    }
    return root;
}

void
PerspectiveTaint::renamed(const o3::DynInstPtr &inst)
{
    const perspective::Sequence root =
        inst->isLoad() ? inst->seqNum : rootOf(inst);
    for (size_t i = 0; i < inst->numDestRegs(); ++i) {
        const PhysRegIdPtr reg = inst->renamedDestIdx(i);
        if (reg->isFixedMapping())
            continue;
        if (reg->flatIndex() >= roots.size())
            roots.resize(reg->flatIndex() + 1);
        roots[reg->flatIndex()] = root;
    }

    if (!inst->isControl() || root == 0 || inst->isMemRef() ||
        inst->isNonSpeculative()) {
        return;
    }
    const bool kernel_mode = inKernel(inst->tcBase());
    if (!unit.guard().covers(BranchKind, kernel_mode))
        return;
    perspective::Transmitter branch{
        BranchKind, kernel_mode, {inst->pcState().instAddr()}, {}};
    branch.tainted = true;
    const perspective::Decision decision = unit.guard().decide(branch);
    if (!decision.mustWait())
        return;
    // Whether the root is visible is known only once all older ones are
    // dispatched, and by then it is too late to add an operand.
    --inst->readyRegs;
    inst->clearCanIssue();
    held.push_back({inst,
                    decision.untilUntainted ? root : inst->seqNum,
                    decision,
                    false,
                    {}});
    if (!tickEvent.scheduled())
        unit.schedule(tickEvent, unit.clockEdge());
}

void
PerspectiveTaint::dispatched(const o3::DynInstPtr &inst)
{
    if (!inst->isControl())
        return;
    const auto branch =
        std::find_if(held.begin(), held.end(),
                     [&](const Branch &other) { return other.inst == inst; });
    if (branch == held.end())
        return;
    branch->dispatched = true;
    if (advance(*branch))
        held.erase(branch);
}

void
PerspectiveTaint::tick()
{
    held.remove_if([this](Branch &branch) { return advance(branch); });
    if (!held.empty())
        unit.schedule(tickEvent, unit.nextCycle());
}

bool
PerspectiveTaint::advance(Branch &branch)
{
    const o3::DynInstPtr &inst = branch.inst;
    if (inst->isSquashed()) {
        if (branch.since)
            unit.guard().squashed(branch.decision);
        return true;
    }
    if (!branch.dispatched)
        return false;
    if (branch.awaited > tracker.frontier()) {
        if (!branch.since &&
            uint8_t(inst->readyRegs + 1) == inst->numSrcRegs())
            branch.since = unit.curCycle();
        return false;
    }
    if (branch.since) {
        unit.cycles().held(inst);
        unit.guard().reachedVisibility(branch.decision,
                                       unit.curCycle() - *branch.since);
    }
    inst->markSrcRegReady();
    if (inst->readyToIssue()) {
        o3::IEW &iew = Stages::iewOf(cpu);
        iew.instQueue.addReadyMemInst(inst); // it takes any kind
        iew.wakeCPU();
        iew.activityThisCycle();
    }
    return true;
}

} // namespace gem5
