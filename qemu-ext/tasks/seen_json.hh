// SPDX-License-Identifier: BSD-3-Clause
// A Seen as perspective_sim/engines/qemu/observing.py reads it.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include <nlohmann/json.hpp>

#include "qemu-ext/wrong_path/observer.hh"

namespace perspective::model {

/** The same wrong paths run again and again, so each trace is spelt out once. */
inline nlohmann::json jsonOf(const Seen &seen) {
    using Fields = std::tuple<std::uint64_t, std::uint64_t, Trace::Kind>;
    std::vector<Fields> traces;
    std::map<Fields, std::size_t> places;
    std::vector<std::size_t> order;
    order.reserve(seen.transient.size());
    for (const Trace &trace : seen.transient) {
        const auto [place, isNew] =
            places.try_emplace({trace.pc, trace.address, trace.kind}, traces.size());
        if (isNew) {
            traces.push_back(place->first);
        }
        order.push_back(place->second);
    }
    return {{"traces", traces},
            {"order", order},
            {"committed", seen.committed},
            {"clocks", seen.clocks},
            {"view_caches", seen.viewCaches}};
}

} // namespace perspective::model
