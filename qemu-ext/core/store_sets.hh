// SPDX-License-Identifier: BSD-3-Clause
// Memory dependence prediction by store sets (Chrysos and Emer, 1998).
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <utility>
#include <vector>

namespace perspective::model {

class StoreSets {
  public:
    /** A power of two. */
    explicit StoreSets(unsigned entries) : setOf(entries) {}

    /** The cycle before which an access at this address in the code may not issue. */
    std::uint64_t notBefore(std::uint64_t pc) {
        if (++accesses == ClearingPeriod) {
            accesses = 0;
            forget();
        }
        return lastStore[setAt(pc)];
    }

    void storeIssued(std::uint64_t pc, std::uint64_t cycle) {
        lastStore[setAt(pc)] = cycle + 1;
        lastStore[NoSet] = 0;
    }

    void learn(std::uint64_t storePc, std::uint64_t loadPc) {
        for (const std::uint64_t pc : {storePc, loadPc}) {
            used.push_back(index(pc));
            mayBeUsed.set(index(pc) % mayBeUsed.size());
        }
        std::uint16_t &store = setOf[index(storePc)];
        std::uint16_t &load = setOf[index(loadPc)];
        if (store == NoSet && load == NoSet) {
            store = load = 1 + (loadPc ^ loadPc >> 10) % Sets;
        } else {
            store = load = store == NoSet || load == NoSet ? store + load : std::min(store, load);
        }
    }

  private:
    static constexpr unsigned Sets = 1024;
    static constexpr unsigned ClearingPeriod = 250000;
    static constexpr std::uint16_t NoSet = 0;

    [[nodiscard]] std::size_t index(std::uint64_t pc) const { return pc >> 2 & (setOf.size() - 1); }

    [[nodiscard]] std::uint16_t setAt(std::uint64_t pc) const {
        return mayBeUsed[index(pc) % mayBeUsed.size()] ? setOf[index(pc)] : NoSet;
    }

    void forget() {
        for (const std::size_t entry : std::exchange(used, {})) {
            setOf[entry] = NoSet;
        }
        mayBeUsed.reset();
    }

    std::vector<std::uint16_t> setOf;
    // Only for speed: few entries are in use, and the table is too large for the host's caches.
    std::vector<std::size_t> used;
    std::bitset<1 << 14> mayBeUsed;
    std::array<std::uint64_t, Sets + 1> lastStore{};
    unsigned accesses = 0;
};

} // namespace perspective::model
