// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_TAINT_HH__
#define __PERSPECTIVE_TAINT_HH__

#include <list>
#include <optional>
#include <vector>

#include "cpu/o3/dyn_inst_ptr.hh"
#include "gem5-ext/probes.hh"
#include "gem5-ext/tracker.hh"
#include "gem5-ext/unit.hh"
#include "sim/eventq.hh"

namespace gem5
{

/**
 * Follows, for each physical register, the youngest load that its value
 * depends on: its root. The value is tainted until the root is visible.
 *
 * It also holds tainted branches, with an extra operand that arrives when
 * they may issue. gem5 squashes as a branch executes, so all of it waits.
 */
class PerspectiveTaint
{
  public:
    PerspectiveTaint(o3::CPU &cpu, PerspectiveTracker &tracker,
                     PerspectiveUnit &unit);
    ~PerspectiveTaint();

    /** The youngest root of its operands, or 0. */
    perspective::Sequence rootOf(const o3::DynInstPtr &inst) const;

  private:
    struct Branch
    {
        o3::DynInstPtr inst;
        perspective::Sequence awaited;
        perspective::Decision decision;
        bool dispatched = false;
        /** From when it had all of its real operands. */
        std::optional<Cycles> since;
    };

    void renamed(const o3::DynInstPtr &inst);
    void dispatched(const o3::DynInstPtr &inst);
    void tick();
    /** True if it is held no longer. */
    bool advance(Branch &branch);

    o3::CPU &cpu;
    PerspectiveTracker &tracker;
    PerspectiveUnit &unit;
    std::vector<perspective::Sequence> roots; // by flat index
    std::list<Branch> held;                   // oldest first
    PerspectiveProbes probes;
    EventFunctionWrapper tickEvent;
};

} // namespace gem5

#endif // __PERSPECTIVE_TAINT_HH__
