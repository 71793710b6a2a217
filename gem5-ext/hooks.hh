// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_HOOKS_HH__
#define __PERSPECTIVE_HOOKS_HH__

#include <map>

#include "cpu/o3/dyn_inst_ptr.hh"
#include "hw/guard.hh"
#include "hw/visibility.hh"

namespace gem5
{

/** Follows each judged access to its end, for a policy that has hooks. */
class PerspectiveHooks
{
  public:
    explicit PerspectiveHooks(perspective::Guard &guard);
    ~PerspectiveHooks();

    void follow(const o3::DynInstPtr &inst, const perspective::Judged &access);
    void visible(const o3::DynInstPtr &inst);
    /** Each cycle: no probe reports a squash in time. */
    void advance();
    bool following() const { return !followed.empty(); }

  private:
    struct Followed
    {
        o3::DynInstPtr inst;
        perspective::Judged access;
    };

    perspective::Guard &guard;
    std::map<perspective::Sequence, Followed> followed;
};

} // namespace gem5

#endif // __PERSPECTIVE_HOOKS_HH__
