// SPDX-License-Identifier: BSD-3-Clause
#include "hw/view_cache.hh"

#include <algorithm>
#include <utility>

namespace perspective {
namespace {

constexpr std::size_t UnboundedSets = 4096;

template <class Set> auto findIn(Set &set, const Block &block) {
    return std::find_if(set.begin(), set.end(),
                        [&](const auto &entry) { return entry.block == block; });
}

} // namespace

ViewCache::ViewCache(const CacheGeometry &geometry, bool unbounded)
    : sets(unbounded ? UnboundedSets : geometry.entries / geometry.ways),
      ways(unbounded ? SIZE_MAX : geometry.ways) {}

const Bits *ViewCache::peek(const Block &block) const {
    const Set &set = sets[indexOf(block.number)];
    const auto entry = findIn(set, block);
    return entry == set.end() ? nullptr : &entry->bits;
}

bool ViewCache::touch(const Block &block) {
    Set &set = sets[indexOf(block.number)];
    const auto entry = findIn(set, block);
    if (entry == set.end()) {
        return false;
    }
    std::rotate(set.begin(), entry, entry + 1);
    return true;
}

void ViewCache::fill(const Block &block, Bits bits) {
    Set &set = sets[indexOf(block.number)];
    if (touch(block)) {
        set.front().bits = std::move(bits);
        return;
    }
    if (set.size() == ways) {
        set.pop_back();
    }
    set.insert(set.begin(), Entry{block, std::move(bits)});
}

void ViewCache::invalidate(const BlockRange &range) {
    const auto doomed = [&](const Entry &entry) { return range.contains(entry.block); };
    for (std::uint64_t i = 0; i < std::min<std::uint64_t>(range.count, sets.size()); ++i) {
        Set &set = sets[indexOf(range.first.number + i)];
        set.erase(std::remove_if(set.begin(), set.end(), doomed), set.end());
    }
}

} // namespace perspective
