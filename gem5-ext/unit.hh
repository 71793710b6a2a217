// SPDX-License-Identifier: BSD-3-Clause

#ifndef __PERSPECTIVE_UNIT_HH__
#define __PERSPECTIVE_UNIT_HH__

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "gem5-ext/cycles.hh"
#include "gem5-ext/refill_port.hh"
#include "gem5-ext/stats.hh"
#include "hw/guard.hh"
#include "hw/mitigations.hh"
#include "params/PerspectiveUnit.hh"
#include "sim/clocked_object.hh"

namespace gem5
{

/**
 * One core's hw/ as a SimObject. A checkpoint keeps its registers, so a guest
 * that booted on one CPU model goes on under another, with any scheme. Like
 * gem5's own caches, the view caches come back cold.
 */
class PerspectiveUnit : public ClockedObject
{
  public:
    PARAMS(PerspectiveUnit);
    explicit PerspectiveUnit(const Params &p);

    perspective::Guard &guard() { return hardware; }
    PerspectiveCycles &cycles() { return account; }
    void setThread(ThreadContext *tc) { port.setThread(tc); }
    const perspective::Mitigations &mitigations() const { return costs; }
    const perspective::SpeculationControl &control() const { return controls; }
    /** One of Perspective's registers, or of SpeculationControl's. */
    void writeRegister(uint32_t msr, uint64_t value);
    /** Hears of each write to the latter, and whether it is an IBPB. */
    std::function<void(bool)> onControl;
    /** Reads these physical addresses into the caches, then exits the loop. */
    void preload(const std::vector<Addr> &addresses);

    /** For Python, which samples these far too often to dump statistics. */
    std::map<std::string, uint64_t> counters();
    std::map<std::string, int64_t> facts() const { return hardware.facts(); }
    /** Both view caches, an entry on each line, in LRU order. */
    std::string cacheContents() const;

    Port &getPort(const std::string &if_name, PortID idx) override;
    DrainState drain() override;
    void serialize(CheckpointOut &cp) const override;
    void unserialize(CheckpointIn &cp) override;

  private:
    static constexpr unsigned PreloadSlot = ~0U;

    void continuePreload();
    void readDone(unsigned slot, const uint8_t *data);

    static std::vector<PerspectiveUnit *> allUnits;

    PerspectiveRefillPort port;
    perspective::Guard hardware;
    const perspective::Mitigations costs;
    perspective::SpeculationControl controls;
    PerspectiveStats stats;
    PerspectiveCycles account;
    std::deque<Addr> toPreload;
    unsigned preloading = 0;
};

} // namespace gem5

#endif // __PERSPECTIVE_UNIT_HH__
