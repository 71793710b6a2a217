// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_PAYLOAD_HH__
#define __PERSPECTIVE_PAYLOAD_HH__

#include "params/PerspectivePayload.hh"
#include "sim/sim_object.hh"

namespace gem5
{

/** Hands a play of the leak test to a guest that is ready for it. */
class PerspectivePayload : public SimObject
{
  public:
    PARAMS(PerspectivePayload);
    explicit PerspectivePayload(const Params &p) : SimObject(p) {}

    void startup() override;
};

} // namespace gem5

#endif // __PERSPECTIVE_PAYLOAD_HH__
