// SPDX-License-Identifier: BSD-3-Clause
// Fetching one view-cache entry from memory: a stretch of ISV bits, or the end of a DSVMT walk.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "hw/dsvmt_walk.hh"
#include "hw/memory.hh"
#include "hw/view_cache.hh"

namespace perspective {

class Refill {
  public:
    Refill(VirtAddr isvBits, unsigned bytes, unsigned granule = 1)
        : isvStart(isvBits), isvBytes(bytes), granule(granule) {}
    explicit Refill(const WindowPosition &position, unsigned pages = 1)
        : walk(position), pages(pages) {}

    [[nodiscard]] Read next() const {
        if (walk) {
            return {walk->next(), sizeof(std::uint64_t)};
        }
        return {isvStart + gathered.size(), std::min(isvBytes, Read::MaxSize)};
    }

    /** Take the bytes that next() asked for. The last of them give the entry. */
    std::optional<Bits> take(const std::uint8_t *data) {
        if (walk) {
            const auto run = walk->takeRun(littleEndian(data));
            if (!run) {
                return std::nullopt;
            }
            return bitsOf(pages, [&](unsigned page) { return (*run >> page & 1) != 0; });
        }
        gathered.insert(gathered.end(), data, data + next().size);
        if (gathered.size() != isvBytes) {
            return std::nullopt;
        }
        return granule == 1 ? std::exchange(gathered, {}) : wholeGranules();
    }

    /** The entry, in no time and without a trace. Nothing if a read faults. */
    std::optional<Bits> finishNow(Memory &memory) {
        std::array<std::uint8_t, Read::MaxSize> data{};
        while (memory.readNow(next(), data.data())) {
            if (auto bits = take(data.data())) {
                return bits;
            }
        }
        return std::nullopt;
    }

  private:
    template <class IsSet> static Bits bitsOf(unsigned count, IsSet isSet) {
        Bits bits((count + 7) / 8);
        for (unsigned i = 0; i < count; ++i) {
            bits[i / 8] |= isSet(i) ? 1U << i % 8 : 0;
        }
        return bits;
    }

    [[nodiscard]] Bits wholeGranules() const {
        const std::ptrdiff_t bytes = granule / 8;
        return bitsOf(isvBytes / bytes, [&](unsigned index) {
            const auto first = gathered.begin() + index * bytes;
            return std::count(first, first + bytes, UINT8_MAX) == bytes;
        });
    }

    static std::uint64_t littleEndian(const std::uint8_t *data) {
        std::uint64_t word = 0;
        for (unsigned i = 0; i < sizeof(word); ++i) {
            word |= std::uint64_t{data[i]} << 8 * i;
        }
        return word;
    }

    std::optional<DsvmtWalk> walk;
    unsigned pages = 1;
    VirtAddr isvStart;
    unsigned isvBytes = 0;
    unsigned granule = 1;
    Bits gathered;
};

} // namespace perspective
