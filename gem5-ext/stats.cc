// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/stats.hh"

namespace gem5
{

PerspectiveStats::PerspectiveStats(statistics::Group *parent,
                                   perspective::Counters &counters)
    : statistics::Group(parent), counters(counters)
{
    for (const auto &info : perspective::CounterTable) {
        values.emplace_back(this, info.name, statistics::units::Count::get(),
                            info.description);
        values.back().scalar(counters.*info.field);
    }
}

void
PerspectiveStats::resetStats()
{
    statistics::Group::resetStats();
    counters = {};
}

} // namespace gem5
