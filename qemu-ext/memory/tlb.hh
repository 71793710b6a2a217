// SPDX-License-Identifier: BSD-3-Clause
// A fully associative LRU TLB for pages of any size. An entry is global, or belongs to one tag.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "hw/mitigations.hh"
#include "qemu-ext/guest/ram.hh"

namespace perspective::model {

class Tlb {
  public:
    explicit Tlb(unsigned size) : entries(size) {}

    const Mapping *find(std::uint64_t address) {
        std::uint32_t &hint = hints[(address >> 12) % hints.size()];
        if (!serves(entries[hint], address)) {
            const auto found =
                std::find_if(entries.begin(), entries.end(),
                             [&](const Entry &entry) { return serves(entry, address); });
            if (found == entries.end()) {
                return nullptr;
            }
            hint = found - entries.begin();
        }
        entries[hint].lastUse = ++clock;
        return &entries[hint].mapping;
    }

    /** The question leaves no trace. */
    [[nodiscard]] bool has(std::uint64_t address) const {
        return std::any_of(entries.begin(), entries.end(),
                           [&](const Entry &entry) { return serves(entry, address); });
    }

    void insert(const Mapping &mapping) {
        const auto older = [](const Entry &a, const Entry &b) { return a.lastUse < b.lastUse; };
        *std::min_element(entries.begin(), entries.end(), older) = {mapping, ++clock, tag};
    }

    void switchTo(TlbSwitch next) {
        tag = next.tag;
        for (Entry &entry : entries) {
            if (!next.keeps && !entry.mapping.global && entry.tag == tag) {
                entry = {};
            }
        }
    }

    /** Under every tag. */
    template <class Predicate> void dropIf(Predicate doomed) {
        for (Entry &entry : entries) {
            if (doomed(entry.mapping)) {
                entry = {};
            }
        }
    }

  private:
    struct Entry {
        Mapping mapping;
        std::uint64_t lastUse = 0;
        unsigned tag = 0;
    };

    [[nodiscard]] bool serves(const Entry &entry, std::uint64_t address) const {
        return entry.mapping.covers(address) && (entry.tag == tag || entry.mapping.global);
    }

    std::vector<Entry> entries;
    std::array<std::uint32_t, 1024> hints{}; // where each page was last found: only for speed
    std::uint64_t clock = 0;
    unsigned tag = 0;
};

} // namespace perspective::model
