// SPDX-License-Identifier: BSD-3-Clause
// A small machine for the tests: guest memory with tables as a kernel lays them out, and cores.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "hw/guard.hh"

namespace perspective::test {

constexpr std::uint64_t Page = 4096;
constexpr VirtAddr Text{0xffffffff81000000};
constexpr std::uint64_t TextSize = 4 * PERSPECTIVE_TEXT_PER_ISV_PAGE;
constexpr VirtAddr IsvBase{0xffffc90010000000};
constexpr VirtAddr DirectMap{0xffff888000000000};
constexpr std::uint64_t WindowSize = 1ULL << PERSPECTIVE_WINDOW_SHIFT;

/** Written apart from hw/'s own address arithmetic, from the comments in abi.h. */
class Tables {
  public:
    static std::uint64_t roots(unsigned view) { return 0x100000 * std::uint64_t{view}; }

    void setCode(unsigned view, VirtAddr pc, bool inside) {
        setBit(virtualBytes, IsvBase.value + view * TextSize / 8, pc - Text, inside);
    }

    /** The windows follow each other from DirectMap. */
    void setPage(unsigned view, VirtAddr address, bool inside) {
        const std::uint64_t offset = address - DirectMap;
        const std::uint64_t middle = nodeBelow(rootEntry(view, address));
        const std::uint64_t leaf = nodeBelow(middle + 8 * ((offset >> 21) % 512));
        setBit(physicalBytes, leaf, (offset >> 12) % 512, inside);
    }

    void grantGigabyte(unsigned view, VirtAddr address) {
        store(rootEntry(view, address), PERSPECTIVE_DSVMT_ALL);
    }

    void grantTwoMegabytes(unsigned view, VirtAddr address) {
        const std::uint64_t middle = nodeBelow(rootEntry(view, address));
        store(middle + 8 * (((address - DirectMap) >> 21) % 512), PERSPECTIVE_DSVMT_ALL);
    }

    void read(const Read &read, std::uint8_t *data) {
        const auto *physical = std::get_if<PhysAddr>(&read.address);
        for (unsigned i = 0; i < read.size; ++i) {
            data[i] = physical != nullptr
                          ? physicalBytes[physical->value + i]
                          : virtualBytes[std::get<VirtAddr>(read.address).value + i];
        }
    }

  private:
    using Bytes = std::map<std::uint64_t, std::uint8_t>;

    static std::uint64_t rootEntry(unsigned view, VirtAddr address) {
        return roots(view) + 8 * ((address - DirectMap) >> 30);
    }

    static void setBit(Bytes &bytes, std::uint64_t base, std::uint64_t bit, bool value) {
        std::uint8_t &byte = bytes[base + bit / 8];
        byte = value ? byte | 1U << bit % 8 : byte & ~(1U << bit % 8);
    }

    void store(std::uint64_t address, std::uint64_t word) {
        for (unsigned i = 0; i < 8; ++i) {
            physicalBytes[address + i] = word >> 8 * i;
        }
    }

    std::uint64_t nodeBelow(std::uint64_t entry) {
        const auto [node, isNew] = nodes.emplace(entry, 0x10000000 + nodes.size() * Page);
        if (isNew) {
            store(entry, node->second | PERSPECTIVE_DSVMT_NEXT);
        }
        return node->second;
    }

    Bytes virtualBytes;
    Bytes physicalBytes;
    std::map<std::uint64_t, std::uint64_t> nodes;
};

/** Reads take their data when they start, and arrive only when the test says so. */
class Core : public Memory {
  public:
    Core(Tables &tables, const Settings &settings) : guard(settings, *this), tables(tables) {
        ViewUnit &views = guard.views();
        views.writeRegister(MSR_PERSPECTIVE_TEXT_BASE, Text.value);
        views.writeRegister(MSR_PERSPECTIVE_TEXT_SIZE, TextSize);
        views.writeRegister(MSR_PERSPECTIVE_ISV_BASE, IsvBase.value);
        for (unsigned n = 0; n < PERSPECTIVE_WINDOWS; ++n) {
            views.writeRegister(MSR_PERSPECTIVE_WINDOW(n), DirectMap.value + n * WindowSize);
        }
        switchTo(1);
    }

    void switchTo(unsigned view) {
        guard.views().writeRegister(MSR_PERSPECTIVE_VIEW, Tables::roots(view) | view);
    }

    void startRead(unsigned slot, const Read &read) override {
        inFlight.push_back({slot, std::vector<std::uint8_t>(read.size)});
        tables.read(read, inFlight.back().data.data());
    }

    bool readNow(const Read &read, std::uint8_t *data) override {
        tables.read(read, data);
        return true;
    }

    /** False if no read was in flight. */
    bool deliver(bool fault = false) {
        if (inFlight.empty()) {
            return false;
        }
        const Response response = inFlight.front();
        inFlight.pop_front();
        guard.views().readDone(response.slot, fault ? nullptr : response.data.data());
        return true;
    }

    unsigned deliverAll() {
        unsigned reads = 0;
        while (deliver()) {
            ++reads;
        }
        return reads;
    }

    /** Run it to its visibility point, and let its refills finish. */
    Cause execute(const Transmitter &transmitter) {
        const Decision decision = guard.decide(transmitter);
        guard.reachedVisibility(decision, 1);
        deliverAll();
        return decision.cause;
    }

    /** Why it waits once the caches know about it. */
    Cause whenWarm(const Transmitter &transmitter) {
        execute(transmitter);
        return execute(transmitter);
    }

    Guard guard;

  private:
    struct Response {
        unsigned slot;
        std::vector<std::uint8_t> data;
    };

    Tables &tables;
    std::deque<Response> inFlight;
};

inline Settings settingsFor(const char *scheme) {
    Settings settings;
    settings.scheme = scheme;
    return settings;
}

inline Transmitter load(VirtAddr pc, VirtAddr address, unsigned size = 8) {
    return {Transmitter::Kind::Load, true, pc, address, size};
}

inline std::uint64_t invalidatePages(unsigned view, VirtAddr first, std::uint64_t count = 1) {
    return view | (first.value & PERSPECTIVE_INV_ADDR_MASK) |
           (count - 1) << PERSPECTIVE_INV_COUNT_SHIFT;
}

} // namespace perspective::test
