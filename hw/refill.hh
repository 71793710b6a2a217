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
    Refill(VirtAddr isvBits, unsigned bytes) : isvStart(isvBits), isvBytes(bytes) {}
    explicit Refill(const WindowPosition &position) : walk(position) {}

    [[nodiscard]] Read next() const {
        if (walk) {
            return {walk->next(), sizeof(std::uint64_t)};
        }
        return {isvStart + gathered.size(), std::min(isvBytes, Read::MaxSize)};
    }

    /** Take the bytes that next() asked for. The last of them give the entry. */
    std::optional<Bits> take(const std::uint8_t *data) {
        if (walk) {
            const auto inside = walk->take(littleEndian(data));
            return inside ? std::optional(Bits{static_cast<std::uint8_t>(*inside)}) : std::nullopt;
        }
        gathered.insert(gathered.end(), data, data + next().size);
        return gathered.size() == isvBytes ? std::optional(std::exchange(gathered, {}))
                                           : std::nullopt;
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
    static std::uint64_t littleEndian(const std::uint8_t *data) {
        std::uint64_t word = 0;
        for (unsigned i = 0; i < sizeof(word); ++i) {
            word |= std::uint64_t{data[i]} << 8 * i;
        }
        return word;
    }

    std::optional<DsvmtWalk> walk;
    VirtAddr isvStart;
    unsigned isvBytes = 0;
    Bits gathered;
};

} // namespace perspective
