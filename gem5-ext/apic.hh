// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_APIC_HH__
#define __PERSPECTIVE_APIC_HH__

#include "arch/x86/interrupts.hh"
#include "cpu/o3/dyn_inst_ptr.hh"
#include "gem5-ext/probes.hh"
#include "params/PerspectiveApic.hh"

namespace gem5
{

/**
 * A local APIC that loses no wake-up in an idle loop's `sti; hlt`. The stock
 * core takes an interrupt between the two, where x86 takes none, and it halts
 * although one is pending. Either way it sleeps on until the next interrupt.
 */
class PerspectiveApic : public X86ISA::Interrupts
{
  public:
    explicit PerspectiveApic(const PerspectiveApicParams &p);

    bool checkInterrupts() const override;
    void startup() override;
    /** Also called when another CPU takes over. */
    void setThreadContext(ThreadContext *thread) override;

  private:
    void watchCpu();
    void committed(const o3::DynInstPtr &inst);

    PerspectiveProbes probes;
    EventFunctionWrapper wakeEvent;
    bool started = false;
    /** The last instruction that an O3 CPU committed was an STI. */
    bool afterSti = false;
};

} // namespace gem5

#endif // __PERSPECTIVE_APIC_HH__
