// SPDX-License-Identifier: BSD-3-Clause
// Memory dependence prediction by store sets (Chrysos and Emer, 1998).
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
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
            std::fill(setOf.begin(), setOf.end(), NoSet);
        }
        return lastStore[setOf[index(pc)]];
    }

    void storeIssued(std::uint64_t pc, std::uint64_t cycle) {
        lastStore[setOf[index(pc)]] = cycle + 1;
        lastStore[NoSet] = 0;
    }

    void learn(std::uint64_t storePc, std::uint64_t loadPc) {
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

    std::vector<std::uint16_t> setOf;
    std::array<std::uint64_t, Sets + 1> lastStore{};
    unsigned accesses = 0;
};

} // namespace perspective::model
