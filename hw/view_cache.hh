// SPDX-License-Identifier: BSD-3-Clause
// The ISV cache and the DSV cache: set-associative, LRU, and tagged with the view's id.
#pragma once

#include <cstdint>
#include <vector>

#include "hw/address.hh"
#include "hw/settings.hh"

namespace perspective {

/** What one entry covers: a page of data or a few, or a stretch of code, in one view. */
struct Block {
    ViewId view{};
    std::uint64_t number = 0;

    bool operator==(const Block &other) const {
        return number == other.number && view == other.view;
    }
};

/** Consecutive blocks of one view. */
struct BlockRange {
    Block first;
    std::uint64_t count = 0;

    static BlockRange wholeView(ViewId view) { return {{view, 0}, UINT64_MAX}; }

    [[nodiscard]] bool contains(const Block &block) const {
        return block.view == first.view && block.number - first.number < count;
    }
};

using Bits = std::vector<std::uint8_t>;

class ViewCache {
  public:
    /** An unbounded cache never evicts. */
    ViewCache(const CacheGeometry &geometry, bool unbounded);

    /** Null on a miss. This leaves no trace, so a speculative instruction may call it. */
    [[nodiscard]] const Bits *peek(const Block &block) const;
    /** Make the block the most recently used of its set. False if it is absent. */
    bool touch(const Block &block);
    void fill(const Block &block, Bits bits);
    void invalidate(const BlockRange &range);

    /** Calls `visit(block, bits)` for each entry: set by set, most recently used first. */
    template <class Visit> void forEach(Visit visit) const {
        for (const Set &set : sets) {
            for (const Entry &entry : set) {
                visit(entry.block, entry.bits);
            }
        }
    }

    /** True if both hold the same entries in the same LRU order. */
    bool operator==(const ViewCache &other) const { return sets == other.sets; }

  private:
    struct Entry {
        Block block;
        Bits bits;

        bool operator==(const Entry &other) const {
            return block == other.block && bits == other.bits;
        }
    };
    using Set = std::vector<Entry>; // most recently used first

    [[nodiscard]] std::size_t indexOf(std::uint64_t number) const {
        return number & (sets.size() - 1);
    }

    std::vector<Set> sets;
    std::size_t ways;
};

} // namespace perspective
