// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/target_predictor.hh"

#include "base/bitfield.hh"
#include "cpu/o3/dyn_inst.hh"

namespace gem5
{

void
PerspectiveTargetPredictor::obey(
    const perspective::SpeculationControl &control)
{
    predictsNothing = control.predictsNoTargets();
    separates = control.separatesTargets();
    shunsBtb |= separates;
}

void
PerspectiveTargetPredictor::barrier()
{
    reset();
    lastTargets.clear();
    shunsBtb = true;
}

void
PerspectiveTargetPredictor::fetched(const o3::DynInstPtr &branch)
{
    set(fallThrough, branch->pcState());
    branch->staticInst->advancePC(*fallThrough);
}

/** The last bit of an entry's tag becomes the privilege. */
Addr
PerspectiveTargetPredictor::tagged(Addr pc) const
{
    return separates ? insertBits(pc, shift + tagBits - 1, bits(pc, 63)) : pc;
}

const PCStateBase *
PerspectiveTargetPredictor::lookup(ThreadID tid, InstSeqNum sn, Addr pc,
                                   void *&history)
{
    const PCStateBase *guess =
        SimpleIndirectPredictor::lookup(tid, sn, tagged(pc), history);
    if (predictsNothing)
        return fallThrough.get();
    if (guess || !shunsBtb)
        return guess;
    const auto last = lastTargets.find(pc);
    return last == lastTargets.end() ? fallThrough.get() : last->second.get();
}

void
PerspectiveTargetPredictor::update(ThreadID tid, InstSeqNum sn, Addr pc,
                                   bool squash, bool taken,
                                   const PCStateBase &target,
                                   branch_prediction::BranchType type,
                                   void *&history)
{
    using branch_prediction::BranchType;
    SimpleIndirectPredictor::update(tid, sn, tagged(pc), squash, taken, target,
                                    type, history);
    if (shunsBtb && squash &&
        (type == BranchType::CallIndirect ||
         type == BranchType::IndirectUncond)) {
        set(lastTargets[pc], target);
    }
}

} // namespace gem5
