// SPDX-License-Identifier: BSD-3-Clause
// The L-TAGE direction predictor (Seznec, 2007), at its 256 Kbit size.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace perspective::model {

class Ltage {
  public:
    Ltage();

    /** The prediction for a conditional branch. The predictor then learns the outcome. */
    bool predictAndTrain(std::uint64_t pc, bool taken);
    /** The prediction of the tagged tables alone. The question leaves no trace. */
    [[nodiscard]] bool peek(std::uint64_t pc) const;
    /** Every branch, conditional or not, enters the history. */
    void record(std::uint64_t pc, bool taken);

  private:
    static constexpr unsigned Tables = 12;
    static constexpr unsigned Lanes = 16; // Tables, rounded up so that loops over them vectorise
    using PerTable = std::array<std::uint16_t, Lanes>;

    struct Entry {
        std::uint16_t tag = 0;
        std::int8_t counter = 0;
        std::uint8_t useful = 0;
    };

    /** Each table's history, folded down to a few bits. */
    struct Folded {
        PerTable value{};
        PerTable topBit{};
        PerTable leavingBit{};

        void shift(std::uint16_t entering, const PerTable &leaving);
    };

    struct Loop {
        std::uint16_t tag = 0;
        std::uint16_t trips = 0;
        std::uint16_t current = 0;
        std::uint8_t confidence = 0;
        std::uint8_t age = 0;
    };

    /** Where a branch is in each table, and the two longest that have it, or -1. */
    struct Match {
        PerTable index;
        PerTable tag;
        int provider;
        int second;
    };

    [[nodiscard]] Match match(std::uint64_t pc) const;
    bool tage(std::uint64_t pc, bool taken);
    void allocate(int provider, const PerTable &index, const PerTable &tag, bool taken);
    bool withLoops(std::uint64_t pc, bool tagePrediction, bool taken);

    std::vector<std::int8_t> bimodal;
    std::array<std::vector<Entry>, Tables> tables;
    std::array<Loop, 256> loops{};
    PerTable lengths{};
    PerTable indexMask{};
    PerTable tagMask{};
    PerTable pathMask{};
    Folded forIndex, forTag, forShortTag;
    PerTable laneBit{};
    /** For each of the next branches, the tables whose history then loses a taken one. */
    std::array<std::uint16_t, 1024> leavers{};
    unsigned newest = 0;
    std::uint16_t path = 0;
    std::int8_t trustAlternative = 0;
    std::int8_t trustLoops = -1;
    std::uint32_t branches = 0;
    std::uint32_t random = 1;
};

} // namespace perspective::model
