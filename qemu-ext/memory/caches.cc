// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/memory/caches.hh"

#include <utility>

#include "qemu-ext/memory/miss_path.hh"

namespace perspective::model {
namespace {

constexpr unsigned MissesToTrain = 4;
constexpr unsigned LinesInAPage = 4096 >> LineShift;
constexpr unsigned ForwardCycles = 3; // one more hop, through the L1 that has the line

} // namespace

Caches::Caches(const Machine &machine)
    : machine(machine), cores(machine.cores, Private{{machine.l1i.sizeKb, machine.l1i.ways},
                                                     {machine.l1d.sizeKb, machine.l1d.ways},
                                                     {},
                                                     {}}),
      l2(machine.l2.sizeKb * machine.cores, machine.l2.ways) {}

bool Caches::Filter::startsStream(std::uint32_t line, int stride) {
    for (Run &run : runs) {
        if (run.expected == line) {
            run.expected += stride;
            return ++run.length >= MissesToTrain;
        }
    }
    runs[oldest++ % runs.size()] = {line + stride, 0};
    return false;
}

void Caches::writeBack(const TagArray::Way &way) {
    if (!way.dirty) {
        return;
    }
    ++counters.l1dWritebacks;
    if (TagArray::Way *below = l2.peek(way.line)) {
        below->dirty = true;
    } else {
        ++counters.l2Writebacks;
    }
}

unsigned Caches::obtain(unsigned core, Use use, std::uint32_t line, std::int8_t stride) {
    unsigned cycles = machine.l2.latency;
    if (l2.use(line) == nullptr) {
        ++counters.l2Misses;
        counters.l2Writebacks += l2.victim(line).dirty ? 1 : 0;
        l2.insert(line);
        cycles += machine.dramCycles;
    }
    bool shared = false;
    bool forwarded = false;
    for (Private &other : cores) {
        TagArray::Way *theirs = &other == &cores[core] ? nullptr : other.data.peek(line);
        if (theirs != nullptr) {
            forwarded |= theirs->exclusive || use == Use::Write;
            shared = use != Use::Write;
            if (shared) {
                writeBack(*theirs);
            }
            *theirs = shared ? TagArray::Way{line} : TagArray::Way{};
        }
    }
    TagArray &l1 = use == Use::Fetch ? cores[core].code : cores[core].data;
    TagArray::Way *way = l1.peek(line);
    if (way == nullptr) {
        // The request follows the victim's data down the link.
        cycles += l1.victim(line).dirty ? LineTransferCycles - 1 : 0;
        writeBack(l1.victim(line));
        way = l1.insert(line);
    }
    *way = {line, !shared, stride};
    return cycles + (forwarded ? ForwardCycles : 0);
}

Caches::Outcome Caches::slowAccess(unsigned core, Use use, std::uint32_t line, TagArray::Way *way) {
    Private &own = cores[core];
    Outcome outcome{hitCycles(use)};
    std::int8_t stride = 0;
    if (way != nullptr) {
        stride = std::exchange(way->prefetchedWith, 0);
    } else if (machine.prefetch) {
        stride = own.ascending.startsStream(line, 1)     ? 1
                 : own.descending.startsStream(line, -1) ? -1
                                                         : 0;
    }
    if (way == nullptr || (use == Use::Write && !way->exclusive)) {
        ++(use == Use::Fetch ? counters.l1iMisses : counters.l1dMisses);
        outcome.missed = true;
        outcome.cycles += obtain(core, use, line, 0);
    }
    TagArray &l1 = use == Use::Fetch ? own.code : own.data;
    l1.peek(line)->dirty |= use == Use::Write;

    const std::uint32_t ahead = line + stride;
    if (stride != 0 && ahead / LinesInAPage == line / LinesInAPage && l1.peek(ahead) == nullptr) {
        outcome.prefetchStride = stride;
        outcome.prefetchCycles = hitCycles(use) + obtain(core, use, ahead, stride);
    }
    return outcome;
}

} // namespace perspective::model
