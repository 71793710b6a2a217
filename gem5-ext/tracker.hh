// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_TRACKER_HH__
#define __PERSPECTIVE_TRACKER_HH__

#include <memory>
#include <vector>

#include "cpu/o3/dyn_inst_ptr.hh"
#include "gem5-ext/probes.hh"
#include "hw/visibility.hh"

namespace gem5
{

namespace o3
{
class CPU;
} // namespace o3

/** Watches an O3 pipeline from outside, to find its visibility point. */
class PerspectiveTracker
{
  public:
    PerspectiveTracker(o3::CPU &cpu, perspective::ThreatModel model);
    ~PerspectiveTracker();

    /** Needed only by frontier(). It costs host time for each instruction. */
    void watchSpeculation();

    /** Live instructions up to this one are past their visibility point. */
    perspective::Sequence frontier();
    perspective::Sequence oldestUncommitted() const;
    /** The oldest store that has yet to execute. */
    perspective::Sequence oldestPendingStore() const;

  private:
    class Speculation;

    void dispatched(const o3::DynInstPtr &inst);
    void checkLastStore();
    void dropSquashedViolators();

    o3::CPU &cpu;
    std::unique_ptr<perspective::VisibilityPoint<Speculation>> visibility;
    PerspectiveProbes probes;
    /** The store that the core executed last, until it has been checked. */
    o3::DynInstPtr lastStore;
    /** Loads that passed a store to their address, and await their squash. */
    std::vector<o3::DynInstPtr> violators;
};

} // namespace gem5

#endif // __PERSPECTIVE_TRACKER_HH__
