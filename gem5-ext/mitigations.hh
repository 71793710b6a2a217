// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_MITIGATIONS_HH__
#define __PERSPECTIVE_MITIGATIONS_HH__

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "cpu/o3/dyn_inst_ptr.hh"
#include "gem5-ext/probes.hh"
#include "gem5-ext/target_predictor.hh"
#include "gem5-ext/tlb.hh"
#include "hw/mitigations.hh"
#include "sim/eventq.hh"

namespace gem5
{

namespace o3
{
class CPU;
} // namespace o3

/**
 * Gives an O3 CPU the times of hw/mitigations.hh for writing CR3, verw and
 * lfence, and tells its TLBs and its predictor what they must know.
 */
class PerspectiveMitigations
{
  public:
    /** With stock parts, the TLBs have no tags or the predictor no IBRS. */
    PerspectiveMitigations(o3::CPU &cpu, ThreadContext &thread,
                           const perspective::Mitigations &settings,
                           std::array<BaseTLB *, 2> tlbs);
    ~PerspectiveMitigations();

    /** The guest has written one of the two registers. */
    void controlWritten(const perspective::SpeculationControl &control,
                        bool barrier);
    /** What was fetched since that write must be predicted afresh. */
    void refetch();

  private:
    /** It may not commit until some time after it has executed. */
    struct Slow
    {
        o3::DynInstPtr inst;
        Cycles stall;
        std::optional<Cycles> until;
    };

    void fetched(const o3::DynInstPtr &inst);
    void committing(const o3::DynInstPtr &inst);
    void tickAfterCpu();
    void tick();
    void advanceSlow();
    perspective::TlbSwitch tlbSwitch() const;

    o3::CPU &cpu;
    ThreadContext &thread;
    const perspective::Mitigations settings;
    std::vector<PerspectiveTLB *> taggedTlbs;
    PerspectiveTargetPredictor *predictor;
    PerspectiveProbes probes;
    std::deque<Slow> slow; // oldest first
    /** The tag before a write to CR3 that commits in this cycle. */
    std::optional<unsigned> leftTag;
    EventFunctionWrapper tickEvent;
};

} // namespace gem5

#endif // __PERSPECTIVE_MITIGATIONS_HH__
