// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_MSRS_HH__
#define __PERSPECTIVE_MSRS_HH__

#include <deque>
#include <optional>

#include "gem5-ext/fragment.hh"
#include "gem5-ext/unit.hh"

namespace gem5
{

/** MSRs and I/O ports, which are not memory and so are never held. */
bool isInternal(const RequestPtr &req);

/**
 * The MSRs that gem5 lacks: Perspective's, and those of IBPB, IBRS and SSBD.
 * Accesses to MSRs pass through an x86 MMU, which hands these over.
 */
class PerspectiveMsrs
{
  public:
    explicit PerspectiveMsrs(PerspectiveUnit &unit) : unit(unit) {}

    /** Nothing for any other request. */
    static std::optional<uint32_t> numberOf(const RequestPtr &req);

    /** Makes the request reach that register. */
    Fault map(const RequestPtr &req, uint32_t msr, ThreadContext *tc,
              BaseMMU::Mode mode);
    /** On an O3 CPU, where some writes take time. */
    void translate(const PerspectiveFragment &access, uint32_t msr);

    /** Once a cycle, while it is busy. */
    void advance(perspective::Sequence oldest_uncommitted);
    bool busy() const { return !slowWrites.empty(); }

  private:
    struct SlowWrite
    {
        o3::DynInstPtr inst;
        PerspectiveFragment write;
        Cycles stall;
        std::optional<Cycles> until;
    };

    PerspectiveUnit &unit;
    std::deque<SlowWrite> slowWrites;
};

} // namespace gem5

#endif // __PERSPECTIVE_MSRS_HH__
