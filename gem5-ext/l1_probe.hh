// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_L1_PROBE_HH__
#define __PERSPECTIVE_L1_PROBE_HH__

#include "arch/x86/tlb.hh"
#include "sim/sim_object.hh"

namespace gem5
{

/**
 * Whether the TLB and a classic or Ruby L1D can serve all of an access. The
 * question leaves no trace in either.
 */
bool hitsL1(X86ISA::TLB &tlb, const SimObject &l1d, Addr vaddr, unsigned size);

} // namespace gem5

#endif // __PERSPECTIVE_L1_PROBE_HH__
