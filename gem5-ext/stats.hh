// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_STATS_HH__
#define __PERSPECTIVE_STATS_HH__

#include <list>

#include "base/statistics.hh"
#include "hw/guard.hh"

namespace gem5
{

/** The counters of hw/, as gem5 statistics. */
class PerspectiveStats : public statistics::Group
{
  public:
    PerspectiveStats(statistics::Group *parent, perspective::Guard &guard);

    void resetStats() override;

  private:
    perspective::Guard &guard;
    std::list<statistics::Value> values;
};

} // namespace gem5

#endif // __PERSPECTIVE_STATS_HH__
