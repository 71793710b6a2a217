// SPDX-License-Identifier: BSD-3-Clause
#include "hw/view_unit.hh"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <utility>

namespace perspective {

ViewUnit::ViewUnit(const Settings &settings, Memory &memory, Counters &counters)
    : memory(memory), counters(counters), reachShift(bitsFor(settings.isvEntryReach)),
      granuleShift(bitsFor(settings.isvGranule)), pagesShift(bitsFor(settings.dsvEntryPages)),
      ideal(settings.idealCaches), isv(settings.isvCache, ideal), dsv(settings.dsvCache, ideal),
      slots(settings.refillSlots) {}

void ViewUnit::writeRegister(std::uint32_t msr, std::uint64_t value) {
    msrs.write(msr, value);
    counters.viewSwitches += msr == MSR_PERSPECTIVE_VIEW ? 1 : 0;
    counters.invalidations += msr == MSR_PERSPECTIVE_INVALIDATE ? 1 : 0;
    if (msr == MSR_PERSPECTIVE_SELF_TEST) {
        selfTest(value);
    }
}

void ViewUnit::invalidate(std::uint64_t command) {
    const auto view = static_cast<ViewId>(command & PERSPECTIVE_VIEW_ID_MASK);
    if ((command & PERSPECTIVE_INV_ALL_ISV) != 0) {
        drop(isv, BlockRange::wholeView(view));
    }
    if ((command & PERSPECTIVE_INV_ALL_DSV) != 0) {
        drop(dsv, BlockRange::wholeView(view));
    }
    if ((command & (PERSPECTIVE_INV_ALL_ISV | PERSPECTIVE_INV_ALL_DSV)) == 0) {
        const std::uint64_t first = pageNumber(VirtAddr{command & PERSPECTIVE_INV_ADDR_MASK});
        const std::uint64_t more =
            (command >> PERSPECTIVE_INV_COUNT_SHIFT) % PERSPECTIVE_INV_MAX_PAGES;
        const std::uint64_t block = first >> pagesShift;
        drop(dsv, {{view, block}, ((first + more) >> pagesShift) - block + 1});
    }
}

void ViewUnit::drop(ViewCache &cache, const BlockRange &range) {
    cache.invalidate(range);
    // A refill in flight may already have read what the kernel has just changed.
    for (auto &slot : slots) {
        if (slot && !slot->cancelled && slot->target.cache == &cache &&
            range.contains(slot->target.block)) {
            slot->cancelled = true;
            ++counters.refillsCancelled;
        }
    }
}

ViewUnit::Target ViewUnit::codeTarget(std::uint64_t textOffset) {
    const unsigned bit = (textOffset & ((1U << reachShift) - 1)) >> granuleShift;
    return {&isv, {msrs.view(), textOffset >> reachShift}, bit};
}

ViewUnit::Target ViewUnit::pageTarget(VirtAddr address) {
    const unsigned bit = pageNumber(address) & ((1U << pagesShift) - 1);
    return {&dsv, {msrs.view(), pageNumber(address) >> pagesShift}, bit};
}

std::optional<Refill> ViewUnit::refillFor(const Target &target, const Registers &view) const {
    if (target.cache == &isv) {
        return Refill(view.isvAddress(target.block.number << reachShift), (1U << reachShift) / 8,
                      1U << granuleShift);
    }
    const auto position = view.locate(kernelPage(target.block.number << pagesShift));
    return position ? std::optional(Refill(*position, 1U << pagesShift)) : std::nullopt;
}

ViewLookup ViewUnit::lookUp(const Transmitter &transmitter) {
    ViewLookup lookup;
    lookup.view = msrs.view();
    if (lookup.view == EmptyView) {
        lookup.code.answer = lookup.pages[0].answer = Answer::Outside;
        return lookup;
    }
    lookup.code = probeCode(transmitter.pc);
    lookup.pages[0] = probePage(transmitter.address);
    const VirtAddr last = transmitter.address + (transmitter.size - 1);
    if (last.value >> PageShift != transmitter.address.value >> PageShift) {
        lookup.pages[1] = probePage(last);
    }
    return lookup;
}

Probe ViewUnit::probeCode(VirtAddr pc) {
    const auto offset = msrs.textOffset(pc);
    return offset ? ask(codeTarget(*offset), pc) : Probe{Answer::Outside, false, pc};
}

Probe ViewUnit::probePage(VirtAddr address) {
    if (isUserAddress(address) || msrs.isLocal(address)) {
        return {Answer::Inside, false, address};
    }
    return msrs.locate(address) ? ask(pageTarget(address), address)
                                : Probe{Answer::Outside, false, address};
}

Probe ViewUnit::ask(const Target &target, VirtAddr address) {
    if (ideal && target.cache->peek(target.block) == nullptr) {
        if (auto bits = readNow(target, msrs)) {
            target.cache->fill(target.block, std::move(*bits));
        }
    }
    const Bits *bits = target.cache->peek(target.block);
    if (bits == nullptr) {
        return {Answer::Miss, true, address};
    }
    const bool inside = ((*bits)[target.bit / 8] >> target.bit % 8 & 1) != 0;
    return {inside ? Answer::Inside : Answer::Outside, true, address};
}

std::optional<Bits> ViewUnit::readNow(const Target &target, const Registers &view) const {
    auto refill = refillFor(target, view);
    return refill ? refill->finishNow(memory) : std::nullopt;
}

void ViewUnit::selfTest(std::uint64_t view) {
    constexpr std::uint64_t MostNamed = 10;
    Registers tested = msrs;
    tested.write(MSR_PERSPECTIVE_VIEW, view);
    for (ViewCache *cache : {&isv, &dsv}) {
        cache->forEach([&](const Block &block, const Bits &bits) {
            if (block.view != tested.view()) {
                return;
            }
            ++counters.entriesTested;
            if (readNow({cache, block, 0}, tested) != bits &&
                ++counters.entriesStale <= MostNamed) {
                const VirtAddr code{msrs.read(MSR_PERSPECTIVE_TEXT_BASE) +
                                    (block.number << reachShift)};
                std::fprintf(stderr, "@perspective stale %s entry of view %u for %#" PRIx64 "\n",
                             cache == &isv ? "ISV" : "DSV", static_cast<unsigned>(block.view),
                             (cache == &isv ? code : kernelPage(block.number << pagesShift)).value);
            }
        });
    }
}

void ViewUnit::makeVisible(const ViewLookup &lookup) {
    // The registers that a refill needs are gone if the view has been switched since.
    if (lookup.view != msrs.view()) {
        return;
    }
    if (const auto offset = msrs.textOffset(lookup.code.address);
        offset && lookup.code.askedCache) {
        ++(lookup.code.answer == Answer::Miss ? counters.isvMisses : counters.isvHits);
        touchOrRefill(codeTarget(*offset), lookup.code);
    }
    for (const Probe &page : lookup.pages) {
        if (page.askedCache) {
            ++(page.answer == Answer::Miss ? counters.dsvMisses : counters.dsvHits);
            touchOrRefill(pageTarget(page.address), page);
        }
    }
}

void ViewUnit::touchOrRefill(const Target &target, const Probe &probe) {
    if (target.cache->touch(target.block) || probe.answer != Answer::Miss) {
        return;
    }
    const auto fetchesIt = [&](const std::optional<InFlight> &slot) {
        return slot && !slot->cancelled && slot->target.cache == target.cache &&
               slot->target.block == target.block;
    };
    if (std::any_of(slots.begin(), slots.end(), fetchesIt)) {
        return;
    }
    const auto free = std::find(slots.begin(), slots.end(), std::nullopt);
    const auto refill = refillFor(target, msrs);
    if (free == slots.end() || !refill) {
        ++counters.refillsDropped;
        return;
    }
    ++(target.cache == &isv ? counters.isvRefills : counters.dsvmtWalks);
    *free = InFlight{target, *refill};
    startRead(free - slots.begin(), *refill);
}

void ViewUnit::startRead(unsigned slot, const Refill &refill) {
    ++counters.refillReads;
    memory.startRead(slot, refill.next());
}

void ViewUnit::readDone(unsigned slot, const std::uint8_t *data) {
    auto &flight = slots.at(slot);
    if (!flight || flight->cancelled) {
        flight.reset();
    } else if (data == nullptr) {
        ++counters.refillsDropped;
        flight.reset();
    } else if (auto bits = flight->refill.take(data)) {
        flight->target.cache->fill(flight->target.block, std::move(*bits));
        flight.reset();
    } else {
        startRead(slot, flight->refill);
    }
}

bool ViewUnit::refilling() const {
    return std::any_of(slots.begin(), slots.end(),
                       [](const auto &slot) { return slot.has_value(); });
}

} // namespace perspective
