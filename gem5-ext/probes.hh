// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_PROBES_HH__
#define __PERSPECTIVE_PROBES_HH__

#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

#include "sim/probe/probe.hh"
#include "sim/sim_object.hh"

namespace gem5
{

/** Listens to probe points for as long as it lives, or until clear(). */
class PerspectiveProbes
{
  public:
    template <typename Arg>
    void listen(SimObject &owner, const char *point,
                const std::function<void(const Arg &)> &action)
    {
        listeners.push_back(connect<ProbeListenerArgFunc<Arg>>(
            owner.getProbeManager(), point, action));
    }

    void clear() { listeners.clear(); }

  private:
    /** A listener connects itself in gem5 24; since then the manager does. */
    template <typename Listener, typename Manager, typename Action>
    static std::shared_ptr<ProbeListener>
    connect(Manager *manager, const char *point, const Action &action)
    {
        if constexpr (std::is_constructible_v<Listener, Manager *,
                                              const char *, Action>) {
            return std::make_shared<Listener>(manager, point, action);
        } else {
            return manager->template connect<Listener>(point, action);
        }
    }

    std::vector<std::shared_ptr<ProbeListener>> listeners;
};

} // namespace gem5

#endif // __PERSPECTIVE_PROBES_HH__
