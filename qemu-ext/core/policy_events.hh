// SPDX-License-Identifier: BSD-3-Clause
// Calls a policy's hooks in the order of time. The model works out an access's whole life at once,
// and the policy must not learn how that ends before it judges the accesses that issue meanwhile.
#pragma once

#include <map>

#include "hw/guard.hh"
#include "qemu-ext/decode/uop.hh"

namespace perspective::model {

class PolicyEvents {
  public:
    void at(Cycle cycle, Scheme::Hook hook, const Judged &access) {
        pending.emplace(cycle, Event{hook, access});
    }

    void deliverUpTo(Cycle cycle, Guard &guard) {
        while (!pending.empty() && pending.begin()->first <= cycle) {
            const Event &event = pending.begin()->second;
            guard.tell(event.hook, event.access);
            pending.erase(pending.begin());
        }
    }

  private:
    struct Event {
        Scheme::Hook hook;
        Judged access;
    };

    std::multimap<Cycle, Event> pending; // those of one cycle in the order that they came
};

} // namespace perspective::model
