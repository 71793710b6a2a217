// SPDX-License-Identifier: BSD-3-Clause
// Serves the reads of hw/ from guest memory, and times them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "hw/memory.hh"
#include "hw/view_unit.hh"
#include "qemu-ext/decode/uop.hh"
#include "qemu-ext/guest/machine.hh"
#include "qemu-ext/guest/ram.hh"
#include "qemu-ext/memory/miss_path.hh"
#include "qemu-ext/memory/page_walker.hh"
#include "qemu-ext/memory/tag_array.hh"
#include "qemu-ext/memory/tlb.hh"

namespace perspective::model {

/**
 * Refills compete with the program's own data for the data TLB and the L1D. All schemes share the
 * front end's, so a scheme that refills keeps a copy of each, which sees both.
 */
class RefillMemory : public Memory {
  public:
    /** Those of the refills themselves, and those that they cause the program. */
    struct Misses {
        std::uint64_t dtlb = 0;
        std::uint64_t l1d = 0;
        std::uint64_t l2 = 0;
    };

    RefillMemory(const Machine &machine, const GuestRam &ram, MissPath &path, PageWalker &walker)
        : machine(machine), ram(ram), path(path), walker(walker), dtlb(machine.tlbEntries),
          l1d(machine.l1d.sizeKb, machine.l1d.ways), l2(machine.l2.sizeKb, machine.l2.ways) {}

    [[nodiscard]] bool hasRefilled() const { return refilled; }
    [[nodiscard]] const Misses &misses() const { return missed; }

    /** The access, with the misses added that it owes to refills. */
    Step crowded(Step step) {
        const unsigned walk = walkCycles(step.address);
        missed.dtlb += walk != 0 && step.walkCycles == 0 ? 1 : 0;
        step.walkCycles = std::max<unsigned>(step.walkCycles, walk);
        if (!hitsL1(step.line) && (step.events & Step::Missed) == 0) {
            ++missed.l1d;
            step.events |= Step::Missed;
            step.accessCycles += machine.l2.latency;
        }
        if (step.prefetchCycles != 0) {
            hitsL1(step.line + step.prefetchStride);
        }
        return step;
    }

    /** Reads that start from now on do so in this cycle, under this page table. */
    void setClock(Cycle cycle) { now = cycle; }

    void setPageTable(std::uint64_t value) {
        cr3 = value;
        dtlb.switchTo(TlbSwitch::of(value, machine.mitigations));
    }

    void startRead(unsigned slot, const Read &read) override {
        Response response{now + 1 + machine.l1d.latency, slot};
        refilled = true;
        if (const auto *address = std::get_if<VirtAddr>(&read.address)) {
            const unsigned walk = walkCycles(address->value);
            missed.dtlb += walk != 0 ? 1 : 0;
            const Cycle translated = walker.translate({address->value, false}, now, walk);
            response.arrival += std::max(translated, now) - now;
        }
        const auto address = physical(read);
        response.valid = address && ram.read(*address, response.data.data(), read.size);
        if (const unsigned beyond = address ? cyclesBeyondL1(*address >> LineShift) : 0) {
            response.arrival = path.transfer(response.arrival + beyond);
        }
        const auto later = [&](const Response &other) { return other.arrival > response.arrival; };
        responses.insert(std::find_if(responses.begin(), responses.end(), later), response);
    }

    bool readNow(const Read &read, std::uint8_t *data) override {
        const auto address = physical(read);
        return address && ram.read(*address, data, read.size);
    }

    void deliverUpTo(Cycle cycle, ViewUnit &views) {
        while (!responses.empty() && responses.front().arrival <= cycle) {
            const Response response = responses.front();
            responses.erase(responses.begin());
            now = response.arrival;
            views.readDone(response.slot, response.valid ? response.data.data() : nullptr);
        }
    }

  private:
    struct Response {
        Cycle arrival;
        unsigned slot;
        bool valid = false;
        std::array<std::uint8_t, Read::MaxSize> data{};
    };

    [[nodiscard]] std::optional<std::uint64_t> physical(const Read &read) const {
        if (const auto *address = std::get_if<PhysAddr>(&read.address)) {
            return address->value;
        }
        const std::uint64_t address = std::get<VirtAddr>(read.address).value;
        return ram.translate(cr3, address);
    }

    unsigned walkCycles(std::uint64_t address) {
        if (dtlb.find(address) != nullptr) {
            return 0;
        }
        unsigned cycles = 0;
        const auto mapping = ram.walk(cr3, address, [&](std::uint64_t entry) {
            cycles += machine.l1d.latency + (hitsL1(entry >> LineShift) ? 0 : machine.l2.latency);
        });
        if (mapping) {
            dtlb.insert(*mapping);
        }
        return cycles;
    }

    bool hitsL1(std::uint32_t line) {
        const bool hit = l1d.use(line) != nullptr;
        if (!hit) {
            l1d.insert(line);
        }
        return hit;
    }

    unsigned cyclesBeyondL1(std::uint32_t line) {
        if (hitsL1(line)) {
            return 0;
        }
        ++missed.l1d;
        if (l2.use(line) != nullptr) {
            return machine.l2.latency;
        }
        ++missed.l2;
        l2.insert(line);
        return machine.l2.latency + machine.dramCycles;
    }

    const Machine machine;
    const GuestRam &ram;
    MissPath &path;
    PageWalker &walker;
    Tlb dtlb;
    TagArray l1d;
    TagArray l2; // only the lines of the views' tables
    bool refilled = false;
    Misses missed;
    std::vector<Response> responses; // by arrival
    std::uint64_t cr3 = 0;
    Cycle now = 0;
};

} // namespace perspective::model
