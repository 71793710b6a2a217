// SPDX-License-Identifier: BSD-3-Clause
// Which lines a set-associative LRU cache holds, with a few bits of state for each.
#pragma once

#include <cstdint>
#include <vector>

#include "qemu-ext/guest/machine.hh"

namespace perspective::model {

class TagArray {
  public:
    struct Way {
        std::uint32_t line = UINT32_MAX;
        bool exclusive = false;
        std::int8_t prefetchedWith = 0; // the stride of a stream, until the line is first used
        bool dirty = false;
    };

    TagArray(unsigned sizeKb, unsigned ways)
        : ways(ways), setMask((sizeKb << 10 >> LineShift) / ways - 1),
          all(sizeKb << 10 >> LineShift) {}

    Way *peek(std::uint32_t line) {
        Way *set = setOf(line);
        for (Way *way = set; way != set + ways; ++way) {
            if (way->line == line) {
                return way;
            }
        }
        return nullptr;
    }

    /** Null on a miss. A hit becomes the most recently used. */
    Way *use(std::uint32_t line) {
        Way *way = peek(line);
        return way == nullptr ? nullptr : promote(setOf(line), way);
    }

    /** What an insert of this line would evict. */
    const Way &victim(std::uint32_t line) { return setOf(line)[ways - 1]; }

    Way *insert(std::uint32_t line) {
        Way *set = setOf(line);
        set[ways - 1] = {line};
        return promote(set, set + ways - 1);
    }

  private:
    Way *setOf(std::uint32_t line) { return &all[std::size_t{line & setMask} * ways]; }

    static Way *promote(Way *set, Way *way) {
        const Way promoted = *way;
        for (; way != set; --way) {
            *way = way[-1];
        }
        *set = promoted;
        return set;
    }

    unsigned ways;
    std::uint32_t setMask;
    std::vector<Way> all; // each set has its most recently used way first
};

} // namespace perspective::model
