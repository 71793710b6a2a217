// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_FRAGMENT_HH__
#define __PERSPECTIVE_FRAGMENT_HH__

#include <memory>

#include "arch/generic/mmu.hh"
#include "cpu/o3/dyn_inst.hh"
#include "cpu/o3/lsq.hh"
#include "sim/faults.hh"

namespace gem5
{

/** A translation that can be put off. A split access has one a fragment. */
struct PerspectiveFragment
{
    RequestPtr req;
    ThreadContext *tc;
    BaseMMU::Translation *translation;
    BaseMMU::Mode mode;

    /** Each data translation of an O3 CPU is made by a request of its LSQ. */
    o3::LSQ::LSQRequest &request() const
    {
        return *static_cast<o3::LSQ::LSQRequest *>(translation);
    }

    const o3::DynInstPtr &inst() const { return request().instruction(); }

    void finish(const Fault &fault) const
    {
        translation->finish(fault, req, tc, mode);
    }

    /** The LSQ frees a request only when all its fragments have finished. */
    void abandon() const
    {
        static const Fault squashed = std::make_shared<UnimpFault>("squashed");
        finish(squashed);
    }
};

} // namespace gem5

#endif // __PERSPECTIVE_FRAGMENT_HH__
