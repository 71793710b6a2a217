// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_CYCLES_HH__
#define __PERSPECTIVE_CYCLES_HH__

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "cpu/o3/dyn_inst_ptr.hh"
#include "gem5-ext/probes.hh"
#include "hw/cpi_stack.hh"
#include "hw/visibility.hh"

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
    /** In place of any CPU that it watched before. */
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
    PerspectiveProbes probes;
    perspective::CpiStack stack;
    uint64_t kernelCycles = 0;

    /** One for each sequence number after that of the last commit. */
    std::deque<MicroOp> inFlight;
    /** Unknown until the CPU has fetched something. */
    std::optional<perspective::Sequence> lastCommitted;
    /** The cycle of that commit, or of the waking after it. */
    uint64_t busySince = 0;
};

} // namespace gem5

#endif // __PERSPECTIVE_CYCLES_HH__
