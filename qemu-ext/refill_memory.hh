// SPDX-License-Identifier: BSD-3-Clause
// Serves the reads of hw/ from guest memory, and times them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "hw/memory.hh"
#include "hw/view_unit.hh"
#include "qemu-ext/guest_ram.hh"
#include "qemu-ext/machine.hh"
#include "qemu-ext/tag_array.hh"

namespace perspective::model {

using Cycle = std::uint64_t;

/**
 * The real caches are shared by all schemes, so one scheme's refills must not change them. They go
 * through a copy that holds table lines alone, with a quarter of the L1's room.
 */
class RefillMemory : public Memory {
  public:
    RefillMemory(const Machine &machine, const GuestRam &ram)
        : machine(machine), ram(ram), near(std::max(1U, machine.l1d.sizeKb / 4), 2),
          far(machine.l2.sizeKb, machine.l2.ways) {}

    /** Reads that start from now on do so in this cycle, under this page table. */
    void setClock(Cycle cycle) { now = cycle; }
    void setPageTable(std::uint64_t value) { cr3 = value; }

    void startRead(unsigned slot, const Read &read) override {
        Response response{now + 1 + machine.l1d.latency, slot};
        const auto address = physical(read);
        response.valid = address && ram.read(*address, response.data.data(), read.size);
        if (address) {
            response.arrival += cyclesBeyondL1(*address >> LineShift);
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
        const auto mapping = ram.walk(cr3, address, [](std::uint64_t) {});
        return mapping ? std::optional(mapping->physical(address)) : std::nullopt;
    }

    unsigned cyclesBeyondL1(std::uint32_t line) {
        if (near.use(line) != nullptr) {
            return 0;
        }
        near.insert(line);
        if (far.use(line) != nullptr) {
            return machine.l2.latency;
        }
        far.insert(line);
        return machine.l2.latency + machine.dramCycles;
    }

    const Machine machine;
    const GuestRam &ram;
    TagArray near;
    TagArray far;
    std::vector<Response> responses; // by arrival
    std::uint64_t cr3 = 0;
    Cycle now = 0;
};

} // namespace perspective::model
