// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_TARGET_PREDICTOR_HH__
#define __PERSPECTIVE_TARGET_PREDICTOR_HH__

#include <memory>
#include <unordered_map>

#include "cpu/o3/dyn_inst_ptr.hh"
#include "cpu/pred/simple_indirect.hh"
#include "hw/mitigations.hh"
#include "params/PerspectiveTargetPredictor.hh"

namespace gem5
{

/**
 * gem5's indirect predictor, with IBPB and both kinds of IBRS. It is just
 * that until the guest first uses one of them.
 */
class PerspectiveTargetPredictor
    : public branch_prediction::SimpleIndirectPredictor
{
  public:
    PARAMS(PerspectiveTargetPredictor);
    explicit PerspectiveTargetPredictor(const Params &p)
        : SimpleIndirectPredictor(p), tagBits(p.indirectTagSize),
          shift(p.instShiftAmt)
    {}

    void obey(const perspective::SpeculationControl &control);
    void barrier();
    /** Fetch is about to predict this indirect branch. */
    void fetched(const o3::DynInstPtr &branch);

    const PCStateBase *lookup(ThreadID tid, InstSeqNum sn, Addr pc,
                              void *&history) override;
    void update(ThreadID tid, InstSeqNum sn, Addr pc, bool squash, bool taken,
                const PCStateBase &target, branch_prediction::BranchType type,
                void *&history) override;

  private:
    Addr tagged(Addr pc) const;

    const unsigned tagBits;
    const unsigned shift;
    bool predictsNothing = false;
    bool separates = false;
    /**
     * On a miss gem5 takes the BTB's target, which no barrier empties and
     * which privileges share. So these stand in for it.
     */
    bool shunsBtb = false;
    std::unordered_map<Addr, std::unique_ptr<PCStateBase>> lastTargets;
    std::unique_ptr<PCStateBase> fallThrough;
};

} // namespace gem5

#endif // __PERSPECTIVE_TARGET_PREDICTOR_HH__
