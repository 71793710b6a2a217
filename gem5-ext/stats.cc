// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/stats.hh"

namespace gem5
{

PerspectiveStats::PerspectiveStats(statistics::Group *parent,
                                   perspective::Guard &guard)
    : statistics::Group(parent), guard(guard)
{
    for (const auto &counter : guard.allCounters()) {
        values.emplace_back(this, counter.name.c_str(),
                            statistics::units::Count::get(),
                            counter.description.c_str());
        values.back().scalar(counter.value);
    }
}

void
PerspectiveStats::resetStats()
{
    statistics::Group::resetStats();
    guard.resetCounters();
}

} // namespace gem5
