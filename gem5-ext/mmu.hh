// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_MMU_HH__
#define __PERSPECTIVE_MMU_HH__

#include <deque>
#include <memory>
#include <vector>

#include "arch/x86/mmu.hh"
#include "cpu/o3/dyn_inst_ptr.hh"
#include "gem5-ext/hooks.hh"
#include "gem5-ext/mitigations.hh"
#include "gem5-ext/msrs.hh"
#include "gem5-ext/taint.hh"
#include "gem5-ext/tracker.hh"
#include "gem5-ext/unit.hh"
#include "params/PerspectiveMMU.hh"
#include "sim/eventq.hh"

namespace gem5
{

/**
 * Holds an access by delaying its translation. The stock O3 CPU defers it as
 * it would for a page walk, and no TLB, cache or prefetcher sees it until it
 * is released.
 */
class PerspectiveMMU : public X86ISA::MMU
{
  public:
    PARAMS(PerspectiveMMU);
    explicit PerspectiveMMU(const Params &p);
    ~PerspectiveMMU() override;

    Fault translateAtomic(const RequestPtr &req, ThreadContext *tc,
                          Mode mode) override;
    void translateTiming(const RequestPtr &req, ThreadContext *tc,
                         Translation *translation, Mode mode) override;

    void startup() override;
    void takeOverFrom(BaseMMU *old_mmu) override;
    DrainState drain() override;

  private:
    using Fragment = PerspectiveFragment;

    /** A transmitter, held or not, that is short of its visibility point. */
    struct Speculative
    {
        o3::DynInstPtr inst;
        perspective::Decision decision;
        Cycles since;
        /** It waits for the visibility point of this one. */
        perspective::Sequence awaited;
        std::vector<Fragment> held;
    };

    /** Joins the unit to this MMU's CPU, if that is the one that runs. */
    void attach();

    void translateData(const Fragment &access);
    void goAhead(const Fragment &access);

    perspective::Transmitter describe(const Fragment &access,
                                      bool kernel_mode) const;
    /** Null if the access may go ahead now. */
    Speculative *judge(const Fragment &access, bool kernel_mode);

    void tick();
    void advanceSpeculative();
    void releaseUntainted(perspective::Sequence frontier);
    void advanceBehindStores();
    void retire(const Speculative &entry);
    void keepTicking();
    bool busy() const;

    PerspectiveUnit &unit;
    perspective::Guard &guard;
    ThreadContext *thread = nullptr;

    /** Only on an O3 CPU: no other speculates. */
    std::unique_ptr<PerspectiveTracker> tracker;
    std::unique_ptr<PerspectiveMitigations> mitigations;
    /** Only for a scheme that needs it. */
    std::unique_ptr<PerspectiveTaint> taint;
    PerspectiveHooks hooks;
    PerspectiveMsrs msrs;
    std::deque<Speculative> speculative; // oldest first
    /** Under SSBD, the loads that wait for an older store. */
    std::vector<Fragment> behindStores;
    /** The last instruction that was judged when already past its VP. */
    perspective::Sequence lastUnspeculative = 0;
    EventFunctionWrapper tickEvent;
};

} // namespace gem5

#endif // __PERSPECTIVE_MMU_HH__
