// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_TRACKER_HH__
#define __PERSPECTIVE_TRACKER_HH__

#include <memory>

#include "cpu/o3/dyn_inst_ptr.hh"
#include "hw/visibility.hh"
#include "sim/probe/probe.hh"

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
    void watchBranches();

    /** Live instructions up to this one are past their visibility point. */
    perspective::Sequence frontier();
    perspective::Sequence oldestUncommitted() const;

  private:
    class Control;

    o3::CPU &cpu;
    std::unique_ptr<perspective::VisibilityPoint<Control>> visibility;
    std::unique_ptr<ProbeListener> dispatchListener;
};

} // namespace gem5

#endif // __PERSPECTIVE_TRACKER_HH__
