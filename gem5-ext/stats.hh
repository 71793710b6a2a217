// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_STATS_HH__
#define __PERSPECTIVE_STATS_HH__

#include <list>

#include "base/statistics.hh"
#include "hw/counters.hh"

namespace gem5
{

/** The counters of hw/, as gem5 statistics. */
class PerspectiveStats : public statistics::Group
{
  public:
    PerspectiveStats(statistics::Group *parent,
                     perspective::Counters &counters);

    void resetStats() override;

  private:
    perspective::Counters &counters;
    std::list<statistics::Value> values;
};

} // namespace gem5

#endif // __PERSPECTIVE_STATS_HH__
