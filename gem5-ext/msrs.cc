// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/msrs.hh"

#include <memory>

#include "arch/x86/faults.hh"
#include "arch/x86/ldstflags.hh"
#include "arch/x86/x86_traits.hh"
#include "gem5-ext/privilege.hh"
#include "mem/packet_access.hh"

namespace gem5
{

using perspective::SpeculationControl;

bool
isInternal(const RequestPtr &req)
{
    return (req->getFlags() & X86ISA::SegmentFlagMask) ==
           X86ISA::segment_idx::Ms;
}

std::optional<uint32_t>
PerspectiveMsrs::numberOf(const RequestPtr &req)
{
    const Addr index = req->getVaddr() >> 3;
    const Addr msr = index & ~X86ISA::IntAddrPrefixMask;
    if (isInternal(req) &&
        (index & X86ISA::IntAddrPrefixMask) == X86ISA::IntAddrPrefixMSR &&
        (perspective::Registers::exists(msr) ||
         SpeculationControl::exists(msr))) {
        return msr;
    }
    return std::nullopt;
}

Fault
PerspectiveMsrs::map(const RequestPtr &req, uint32_t msr, ThreadContext *tc,
                     BaseMMU::Mode mode)
{
    req->setPaddr(req->getVaddr());
    req->setLocalAccessor([this, msr](ThreadContext *, PacketPtr pkt) {
        if (pkt->isRead())
            pkt->setLE<uint64_t>(unit.control().specCtrl());
        else
            unit.writeRegister(msr, pkt->getLE<uint64_t>());
        return Cycles(1);
    });
    // They are for the kernel alone, and all but one are write-only.
    if (inKernel(tc) &&
        (mode == BaseMMU::Write || msr == SpeculationControl::SpecCtrl)) {
        return NoFault;
    }
    return std::make_shared<X86ISA::GeneralProtection>(0);
}

void
PerspectiveMsrs::translate(const PerspectiveFragment &access, uint32_t msr)
{
    const Fault fault = map(access.req, msr, access.tc, access.mode);
    const bool controls = SpeculationControl::exists(msr);
    if (fault != NoFault || access.mode != BaseMMU::Write ||
        (!controls && msr != MSR_PERSPECTIVE_INVALIDATE)) {
        return access.finish(fault);
    }
    const Cycles stall = controls ? Cycles(unit.control().stallOfWrite(msr))
                                  : unit.params().invalidate_cycles;
    slowWrites.push_back({access.inst(), access, stall, {}});
    access.translation->markDelayed();
}

/** Such a write cannot be undone, so it starts when it is the oldest. */
void
PerspectiveMsrs::advance(perspective::Sequence oldest_uncommitted)
{
    for (; busy(); slowWrites.pop_front()) {
        SlowWrite &next = slowWrites.front();
        if (next.inst->isSquashed()) {
            next.write.abandon();
            continue;
        }
        if (next.inst->seqNum > oldest_uncommitted)
            return;
        if (!next.until)
            next.until = unit.curCycle() + next.stall;
        if (unit.curCycle() < *next.until)
            return;
        next.write.finish(NoFault);
    }
}

} // namespace gem5
