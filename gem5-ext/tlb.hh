// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_TLB_HH__
#define __PERSPECTIVE_TLB_HH__

#include <vector>

#include "arch/x86/tlb.hh"
#include "hw/mitigations.hh"
#include "params/PerspectiveTLB.hh"

namespace gem5
{

/**
 * An x86 TLB with the tags of hw/abi.h. gem5's own lookup knows of none, so
 * an entry of another tag than the current one stays in its place under an
 * address that is not canonical.
 */
class PerspectiveTLB : public X86ISA::TLB
{
  public:
    PARAMS(PerspectiveTLB);
    explicit PerspectiveTLB(const Params &p) : X86ISA::TLB(p) {}

    /** Shields the entries from the flush that gem5 makes for each CR3. */
    void beforeCr3Write();
    void afterCr3Write(unsigned old_tag, perspective::TlbSwitch next);

    void demapPage(Addr va, uint64_t asn) override;

  private:
    void drop(X86ISA::TlbEntry &entry);
    void move(X86ISA::TlbEntry &entry, Addr vaddr);

    std::vector<X86ISA::TlbEntry *> shielded;
};

} // namespace gem5

#endif // __PERSPECTIVE_TLB_HH__
