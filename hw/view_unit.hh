// SPDX-License-Identifier: BSD-3-Clause
// One core's view hardware: its registers, both view caches, and their refills.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "hw/counters.hh"
#include "hw/memory.hh"
#include "hw/refill.hh"
#include "hw/registers.hh"
#include "hw/settings.hh"
#include "hw/transmitter.hh"
#include "hw/view_cache.hh"

namespace perspective {

enum class Answer : std::uint8_t { Inside, Outside, Miss };

/** One question to one view, remembered from issue to the visibility point. */
struct Probe {
    Answer answer = Answer::Inside;
    bool askedCache = false; // false if the address alone gave the answer
    VirtAddr address;
};

struct ViewLookup {
    ViewId view = EmptyView;
    Probe code;
    std::array<Probe, 2> pages;
};

class ViewUnit {
  public:
    ViewUnit(const Settings &settings, Memory &memory, Counters &counters);

    /** After a write to INVALIDATE, the engine calls invalidate() on every core's unit. */
    void writeRegister(std::uint32_t msr, std::uint64_t value);
    void invalidate(std::uint64_t command);
    [[nodiscard]] const Registers &registers() const { return msrs; }

    /** At issue. This changes nothing, unless the caches are ideal. */
    ViewLookup lookUp(const Transmitter &transmitter);
    /** At the visibility point: hits update the LRU order, and misses start their refills. */
    void makeVisible(const ViewLookup &lookup);

    /** The answer to Memory::startRead(). `data` is null if the read faulted. */
    void readDone(unsigned slot, const std::uint8_t *data);
    [[nodiscard]] bool refilling() const;

    [[nodiscard]] const ViewCache &isvCache() const { return isv; }
    [[nodiscard]] const ViewCache &dsvCache() const { return dsv; }

  private:
    /** What a probe asks of which cache. */
    struct Target {
        ViewCache *cache;
        Block block;
        unsigned bit;
    };

    struct InFlight {
        Target target;
        Refill refill;
        bool cancelled = false;
    };

    Target codeTarget(std::uint64_t textOffset);
    Target pageTarget(VirtAddr address);
    /** How to fetch the entry of the view that `view` selects. */
    [[nodiscard]] std::optional<Refill> refillFor(const Target &target,
                                                  const Registers &view) const;

    Probe probeCode(VirtAddr pc);
    Probe probePage(VirtAddr address);
    Probe ask(const Target &target, VirtAddr address);
    [[nodiscard]] std::optional<Bits> readNow(const Target &target, const Registers &view) const;
    void selfTest(std::uint64_t view);

    void touchOrRefill(const Target &target, const Probe &probe);
    void startRead(unsigned slot, const Refill &refill);
    void drop(ViewCache &cache, const BlockRange &range);

    Memory &memory;
    Counters &counters;
    const unsigned reachShift;   // log2 of the bytes of code that an ISV entry covers
    const unsigned granuleShift; // and of those that a bit of it does
    const unsigned pagesShift;   // log2 of the pages that a DSV entry covers
    const bool ideal;

    Registers msrs;
    ViewCache isv;
    ViewCache dsv;
    std::vector<std::optional<InFlight>> slots;
};

} // namespace perspective
