// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_REFILL_PORT_HH__
#define __PERSPECTIVE_REFILL_PORT_HH__

#include <functional>

#include "arch/generic/mmu.hh"
#include "hw/memory.hh"
#include "mem/qport.hh"
#include "sim/clocked_object.hh"

namespace gem5
{

class System;

/** Carries the reads of hw/ through the core's data TLB and the caches. */
class PerspectiveRefillPort : public QueuedRequestPort,
                              public perspective::Memory
{
  public:
    /** Takes the slot and the data, which is null after a fault. */
    using Done = std::function<void(unsigned, const uint8_t *)>;

    PerspectiveRefillPort(ClockedObject &owner, System &system, Done done);

    /** Virtual addresses are translated in this thread's context. */
    void setThread(ThreadContext *thread) { tc = thread; }

    void startRead(unsigned slot, const perspective::Read &read) override;
    bool readNow(const perspective::Read &read, uint8_t *data) override;

  protected:
    bool recvTimingResp(PacketPtr pkt) override;

  private:
    class Fetch;

    RequestPtr makeRequest(const perspective::Read &read) const;

    ClockedObject &owner;
    const RequestorID requestorId;
    const Done done;
    ReqPacketQueue requests;
    SnoopRespPacketQueue snoopResponses;
    ThreadContext *tc = nullptr;
};

} // namespace gem5

#endif // __PERSPECTIVE_REFILL_PORT_HH__
