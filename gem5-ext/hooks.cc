// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/hooks.hh"

#include "cpu/o3/dyn_inst.hh"

namespace gem5
{

using perspective::Scheme;

PerspectiveHooks::PerspectiveHooks(perspective::Guard &guard) : guard(guard) {}

PerspectiveHooks::~PerspectiveHooks() = default;

void
PerspectiveHooks::follow(const o3::DynInstPtr &inst,
                         const perspective::Judged &access)
{
    // A load that the LSQ sends back to wait for a store is judged afresh.
    followed.insert_or_assign(inst->seqNum, Followed{inst, access});
}

void
PerspectiveHooks::visible(const o3::DynInstPtr &inst)
{
    if (const auto found = followed.find(inst->seqNum);
        found != followed.end()) {
        guard.tell(&Scheme::visible, found->second.access);
    }
}

void
PerspectiveHooks::advance()
{
    for (auto entry = followed.begin(); entry != followed.end();) {
        const auto &[inst, access] = entry->second;
        // In this order: the ROB marks a squashed one as committed too.
        if (inst->isSquashed()) {
            guard.tell(&Scheme::squashed, access);
        } else if (inst->isCommitted()) {
            guard.tell(&Scheme::committed, access);
        } else {
            ++entry;
            continue;
        }
        entry = followed.erase(entry);
    }
}

} // namespace gem5
