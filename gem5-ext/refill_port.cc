// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/refill_port.hh"

#include <memory>
#include <utility>

#include "arch/x86/ldstflags.hh"
#include "arch/x86/regs/segment.hh"
#include "base/cast.hh"
#include "cpu/thread_context.hh"
#include "sim/system.hh"

namespace gem5
{

/** One timed read, from its translation to its response. It frees itself. */
class PerspectiveRefillPort::Fetch : public BaseMMU::Translation,
                                     public Packet::SenderState
{
  public:
    Fetch(PerspectiveRefillPort &port, unsigned slot) : port(port), slot(slot)
    {}

    void markDelayed() override {}

    void finish(const Fault &fault, const RequestPtr &req, ThreadContext *,
                BaseMMU::Mode) override
    {
        if (fault == NoFault)
            send(req);
        else
            complete(nullptr);
    }

    void send(const RequestPtr &req)
    {
        PacketPtr pkt = Packet::createRead(req);
        pkt->allocate();
        pkt->pushSenderState(this);
        port.schedTimingReq(pkt, port.owner.nextCycle());
    }

    void complete(const uint8_t *data)
    {
        port.done(slot, data);
        delete this;
    }

  private:
    PerspectiveRefillPort &port;
    const unsigned slot;
};

PerspectiveRefillPort::PerspectiveRefillPort(ClockedObject &owner,
                                             System &system, Done done)
    : QueuedRequestPort(owner.name() + ".port", requests, snoopResponses),
      owner(owner), requestorId(system.getRequestorId(&owner)),
      done(std::move(done)), requests(owner, *this),
      snoopResponses(owner, *this)
{}

RequestPtr
PerspectiveRefillPort::makeRequest(const perspective::Read &read) const
{
    if (const auto *phys = std::get_if<perspective::PhysAddr>(&read.address)) {
        return std::make_shared<Request>(phys->value, read.size,
                                         Request::PHYSICAL, requestorId);
    }
    // The core may be back in user mode before the translation ends.
    constexpr Request::FlagsType log_address_bytes = 3;
    const Request::FlagsType flags =
        X86ISA::segment_idx::Ds | X86ISA::CPL0FlagBit |
        log_address_bytes << X86ISA::AddrSizeFlagShift;
    return std::make_shared<Request>(
        std::get<perspective::VirtAddr>(read.address).value, read.size, flags,
        requestorId, 0, tc->contextId());
}

void
PerspectiveRefillPort::startRead(unsigned slot, const perspective::Read &read)
{
    const RequestPtr req = makeRequest(read);
    auto *fetch = new Fetch(*this, slot);
    if (req->hasPaddr()) {
        fetch->send(req);
    } else {
        // Past PerspectiveMMU, which judges only the pipeline's accesses.
        tc->getMMUPtr()->BaseMMU::translateTiming(req, tc, fetch,
                                                  BaseMMU::Read);
    }
}

bool
PerspectiveRefillPort::readNow(const perspective::Read &read, uint8_t *data)
{
    const RequestPtr req = makeRequest(read);
    if (!req->hasPaddr() && tc->getMMUPtr()->translateFunctional(
                                req, tc, BaseMMU::Read) != NoFault) {
        return false;
    }
    Packet pkt(req, MemCmd::ReadReq);
    pkt.dataStatic(data);
    sendFunctional(&pkt);
    return !pkt.isError();
}

bool
PerspectiveRefillPort::recvTimingResp(PacketPtr pkt)
{
    const std::unique_ptr<Packet> response(pkt);
    safe_cast<Fetch *>(pkt->popSenderState())
        ->complete(pkt->isError() ? nullptr : pkt->getConstPtr<uint8_t>());
    return true;
}

} // namespace gem5
