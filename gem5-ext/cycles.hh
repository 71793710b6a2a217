// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_CYCLES_HH__
#define __PERSPECTIVE_CYCLES_HH__

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cpu/o3/dyn_inst_ptr.hh"
#include "hw/cpi_stack.hh"
#include "hw/visibility.hh"
#include "sim/probe/probe.hh"

namespace gem5
{

namespace o3
{
class CPU;
} // namespace o3

/** Accounts for the cycles in which an O3 CPU is not halted. */
class PerspectiveCycles
{
  public:
    void watch(o3::CPU &core);
    /** The scheme made this instruction wait. */
    void held(const o3::DynInstPtr &inst);

    /** None unless it watches a CPU. */
    std::map<std::string, uint64_t> counters() const;

  private:
    using MicroOp = perspective::CpiStack::MicroOp;

    MicroOp &recordOf(const o3::DynInstPtr &inst);
    void committed(const o3::DynInstPtr &inst);

    o3::CPU *cpu = nullptr;
    std::vector<std::unique_ptr<ProbeListener>> listeners;
    perspective::CpiStack stack;
    uint64_t kernelCycles = 0;

    /** One for each sequence number after that of the last commit. */
    std::deque<MicroOp> inFlight;
    perspective::Sequence lastCommitted = 0;
    /** The cycle of that commit, or of the waking after it. */
    uint64_t busySince = 0;
};

} // namespace gem5

#endif // __PERSPECTIVE_CYCLES_HH__
