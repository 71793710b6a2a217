// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/tracker.hh"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "cpu/o3/cpu.hh"
#include "cpu/o3/dyn_inst.hh"
#include "params/BaseO3CPU.hh"

namespace gem5
{

namespace
{

bool
isLive(const o3::DynInstPtr &inst)
{
    return !inst->isSquashed() && !inst->isCommitted();
}

/** As the LSQ compares addresses: in units of 2^shift bytes. */
bool
overlap(const o3::DynInstPtr &a, const o3::DynInstPtr &b, unsigned shift)
{
    const auto first = [=](const auto &inst) {
        return inst->effAddr >> shift;
    };
    const auto last = [=](const auto &inst) {
        return (inst->effAddr + inst->effSize - 1) >> shift;
    };
    return first(a) <= last(b) && first(b) <= last(a);
}

} // anonymous namespace

/** A branch, a branch inside microcode, or a store. */
class PerspectiveTracker::Speculation
{
  public:
    explicit Speculation(const o3::DynInstPtr &inst) : inst(inst) {}

    bool squashed() const { return inst->isSquashed(); }

    bool settled() const
    {
        if (inst->isCommitted())
            return true;
        if (!inst->isExecuted() || inst->getFault() != NoFault)
            return false;
        return !inst->isControl() || !inst->mispredicted() || redirected();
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
          std::make_unique<perspective::VisibilityPoint<Speculation>>(model))
{}

PerspectiveTracker::~PerspectiveTracker() = default;

void
PerspectiveTracker::watchSpeculation()
{
    probes.listen<o3::DynInstPtr>(
        cpu, "Dispatch",
        [this](const o3::DynInstPtr &inst) { dispatched(inst); });
    if (!visibility->waitsForStores())
        return;
    // This probe fires just before each execution, and so after the last.
    probes.listen<o3::DynInstPtr>(
        cpu, "Execute", [this](const o3::DynInstPtr &inst) {
            checkLastStore();
            lastStore = inst->isStore() ? inst : nullptr;
        });
}

void
PerspectiveTracker::dispatched(const o3::DynInstPtr &inst)
{
    if (inst->isLoad())
        visibility->dispatchedLoad(inst->seqNum);
    if (inst->isStore())
        visibility->dispatchedStore(Speculation(inst));
    if (inst->isControl())
        visibility->dispatchedControl(inst->seqNum, Speculation(inst));
}

/**
 * A store that finds a younger load already done squashes it, but only some
 * cycles later. No probe reports that, so this repeats the LSQ's search.
 */
void
PerspectiveTracker::checkLastStore()
{
    if (!lastStore || !lastStore->isExecuted())
        return;
    const o3::DynInstPtr store = std::exchange(lastStore, nullptr);
    if (!isLive(store) || !store->effAddrValid())
        return;

    const unsigned shift =
        static_cast<const BaseO3CPUParams &>(cpu.params()).LSQDepCheckShift;
    const auto passedIt = [&](const o3::DynInstPtr &inst) {
        return inst->isLoad() && inst->effAddrValid() && isLive(inst) &&
               !inst->strictlyOrdered() && overlap(store, inst, shift);
    };
    const auto end = cpu.instList.end();
    const auto load = std::find_if(store->getInstListIt(), end, passedIt);
    dropSquashedViolators();
    if (load != end)
        violators.push_back(*load);
}

void
PerspectiveTracker::dropSquashedViolators()
{
    const auto gone = std::remove_if(violators.begin(), violators.end(),
                                     std::not_fn(isLive));
    violators.erase(gone, violators.end());
}

perspective::Sequence
PerspectiveTracker::frontier()
{
    checkLastStore();
    dropSquashedViolators();
    perspective::Sequence last =
        visibility->frontier([this] { return oldestUncommitted(); });
    for (const o3::DynInstPtr &load : violators)
        last = std::min<perspective::Sequence>(last, load->seqNum - 1);
    return last;
}

perspective::Sequence
PerspectiveTracker::oldestUncommitted() const
{
    const auto oldest =
        std::find_if(cpu.instList.begin(), cpu.instList.end(), isLive);
    return oldest == cpu.instList.end() ? UINT64_MAX : (*oldest)->seqNum;
}

perspective::Sequence
PerspectiveTracker::oldestPendingStore() const
{
    const auto pending = [](const o3::DynInstPtr &inst) {
        return inst->isStore() && isLive(inst) && !inst->isExecuted();
    };
    const auto oldest =
        std::find_if(cpu.instList.begin(), cpu.instList.end(), pending);
    return oldest == cpu.instList.end() ? UINT64_MAX : (*oldest)->seqNum;
}

} // namespace gem5
