// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/tracker.hh"

#include <algorithm>
#include <iterator>

#include "cpu/o3/cpu.hh"
#include "cpu/o3/dyn_inst.hh"

namespace gem5
{

namespace
{

bool
isLive(const o3::DynInstPtr &inst)
{
    return !inst->isSquashed() && !inst->isCommitted();
}

} // anonymous namespace

/** A branch, or a branch inside microcode. */
class PerspectiveTracker::Control
{
  public:
    explicit Control(const o3::DynInstPtr &inst) : inst(inst) {}

    perspective::Sequence sequence() const { return inst->seqNum; }
    bool squashed() const { return inst->isSquashed(); }

    bool settled() const
    {
        if (inst->isCommitted())
            return true;
        if (!inst->isExecuted() || inst->getFault() != NoFault)
            return false;
        return !inst->mispredicted() || redirected();
    }

  private:
    /**
     * A squash takes a while to mark the wrong path, and longer while a trap
     * is pending. It marks the oldest last, so it is over once the next live
     * instruction is the one at the true target.
     */
    bool redirected() const
    {
        const auto end = inst->cpu->instList.end();
        const auto next =
            std::find_if(std::next(inst->getInstListIt()), end, isLive);
        if (next == end)
            return false;

        const std::unique_ptr<PCStateBase> target(inst->pcState().clone());
        inst->staticInst->advancePC(*target);
        return (*next)->pcState().instAddr() == target->instAddr() &&
               (*next)->pcState().microPC() == target->microPC();
    }

    o3::DynInstPtr inst;
};

PerspectiveTracker::PerspectiveTracker(o3::CPU &cpu,
                                       perspective::ThreatModel model)
    : cpu(cpu),
      visibility(
          std::make_unique<perspective::VisibilityPoint<Control>>(model))
{}

PerspectiveTracker::~PerspectiveTracker() = default;

void
PerspectiveTracker::watchBranches()
{
    dispatchListener = std::make_unique<ProbeListenerArgFunc<o3::DynInstPtr>>(
        cpu.getProbeManager(), "Dispatch", [this](const o3::DynInstPtr &inst) {
            if (inst->isControl())
                visibility->dispatched(Control(inst));
        });
}

perspective::Sequence
PerspectiveTracker::frontier()
{
    return visibility->frontier([this] { return oldestUncommitted(); });
}

perspective::Sequence
PerspectiveTracker::oldestUncommitted() const
{
    const auto oldest =
        std::find_if(cpu.instList.begin(), cpu.instList.end(), isLive);
    return oldest == cpu.instList.end() ? UINT64_MAX : (*oldest)->seqNum;
}

} // namespace gem5
