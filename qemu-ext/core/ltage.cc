// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/core/ltage.hh"

#include <algorithm>
#include <cmath>
#include <utility>

namespace perspective::model {
namespace {

constexpr std::array<unsigned, 12> IndexBits{10, 10, 11, 11, 11, 11, 10, 10, 10, 10, 9, 9};
constexpr std::array<unsigned, 12> TagBits{7, 7, 8, 8, 9, 10, 11, 12, 12, 13, 14, 15};
constexpr double ShortestHistory = 4;
constexpr double LongestHistory = 640;
constexpr unsigned BimodalEntries = 1 << 14;
constexpr unsigned AgeingPeriod = 1 << 19;
constexpr unsigned LoopWays = 4;
constexpr unsigned LoopConfident = 3;
constexpr unsigned LoopFieldMask = (1 << 14) - 1;

/** A signed counter of this many bits. */
void nudge(std::int8_t &counter, bool up, int bits) {
    const int limit = 1 << (bits - 1);
    counter = std::clamp(counter + (up ? 1 : -1), -limit, limit - 1);
}

} // namespace

Ltage::Ltage() : bimodal(BimodalEntries, -1) {
    for (unsigned t = 0; t < Tables; ++t) {
        lengths[t] = std::lround(ShortestHistory *
                                 std::pow(LongestHistory / ShortestHistory, t / (Tables - 1.0)));
        laneBit[t] = 1U << t;
        tables[t].resize(1U << IndexBits[t]);
        indexMask[t] = (1U << IndexBits[t]) - 1;
        tagMask[t] = (1U << TagBits[t]) - 1;
        pathMask[t] = (1U << std::min<unsigned>(lengths[t], 16)) - 1;
        for (const auto &[folded, bits] : {std::pair{&forIndex, IndexBits[t]},
                                           {&forTag, TagBits[t]},
                                           {&forShortTag, TagBits[t] - 1}}) {
            folded->topBit[t] = 1U << bits;
            folded->leavingBit[t] = 1U << lengths[t] % bits;
        }
    }
}

void Ltage::Folded::shift(std::uint16_t entering, const PerTable &leaving) {
    for (unsigned t = 0; t < Lanes; ++t) {
        const std::uint16_t moved = (value[t] << 1 | entering) ^ (leaving[t] & leavingBit[t]);
        const std::uint16_t wrapped = (moved & topBit[t]) != 0 ? 1 : 0;
        value[t] = (moved ^ wrapped) & ~topBit[t];
    }
}

void Ltage::record(std::uint64_t pc, bool taken) {
    path = path << 1 | (pc & 1);
    const std::uint16_t due = std::exchange(leavers[++newest % leavers.size()], 0);
    for (unsigned t = 0; taken && t < Tables; ++t) {
        leavers[(newest + lengths[t]) % leavers.size()] |= laneBit[t];
    }
    PerTable leaving;
    for (unsigned t = 0; t < Lanes; ++t) {
        leaving[t] = (due & laneBit[t]) != 0 ? UINT16_MAX : 0;
    }
    for (Folded *folded : {&forIndex, &forTag, &forShortTag}) {
        folded->shift(taken ? 1 : 0, leaving);
    }
}

inline Ltage::Match Ltage::match(std::uint64_t pc) const {
    PerTable index;
    PerTable tag;
    const std::uint16_t low = pc;
    const std::uint16_t mixed = pc ^ pc >> 7;
    for (unsigned t = 0; t < Lanes; ++t) {
        const std::uint16_t recent = path & pathMask[t];
        index[t] = (mixed ^ forIndex.value[t] ^ recent << 2 ^ recent >> 8) & indexMask[t];
        tag[t] = (low ^ forTag.value[t] ^ forShortTag.value[t] << 1) & tagMask[t];
    }
    const auto longestMatchBelow = [&](int t) {
        while (--t >= 0 && tables[t][index[t]].tag != tag[t]) {
        }
        return t;
    };
    const int provider = longestMatchBelow(Tables);
    return {index, tag, provider, provider < 0 ? -1 : longestMatchBelow(provider)};
}

bool Ltage::peek(std::uint64_t pc) const {
    const Match found = match(pc);
    const auto counterIn = [&](int t) {
        return t < 0 ? bimodal[pc % BimodalEntries] : tables[t][found.index[t]].counter;
    };
    const bool weak = counterIn(found.provider) == 0 || counterIn(found.provider) == -1;
    return counterIn(weak && trustAlternative >= 0 ? found.second : found.provider) >= 0;
}

bool Ltage::tage(std::uint64_t pc, bool taken) {
    const auto [index, tag, provider, second] = match(pc);
    std::int8_t &base = bimodal[pc % BimodalEntries];
    std::int8_t &alternative = second < 0 ? base : tables[second][index[second]].counter;

    const bool alternativeSays = alternative >= 0;
    bool prediction = alternativeSays;
    bool providerSays = alternativeSays;
    if (provider < 0) {
        nudge(base, taken, 2);
    } else {
        Entry &entry = tables[provider][index[provider]];
        const bool weak = entry.counter == 0 || entry.counter == -1;
        providerSays = entry.counter >= 0;
        prediction = weak && trustAlternative >= 0 ? alternativeSays : providerSays;
        if (weak && providerSays != alternativeSays) {
            nudge(trustAlternative, alternativeSays == taken, 4);
        }
        nudge(entry.counter, taken, 3);
        if (entry.useful == 0) {
            nudge(alternative, taken, second < 0 ? 2 : 3);
        }
        if (prediction != alternativeSays) {
            entry.useful = std::clamp(entry.useful + (prediction == taken ? 1 : -1), 0, 3);
        }
    }
    if (prediction != taken && providerSays != taken) {
        allocate(provider, index, tag, taken);
    }
    if (++branches % AgeingPeriod == 0) {
        for (auto &table : tables) {
            for (Entry &entry : table) {
                entry.useful >>= 1;
            }
        }
    }
    return prediction;
}

/** Take one entry with a longer history, starting at random in one of the next three tables. */
void Ltage::allocate(int provider, const PerTable &index, const PerTable &tag, bool taken) {
    if (provider + 1 == Tables) {
        return;
    }
    random = random * 1664525 + 1013904223;
    const unsigned skip = (random >> 30 & 1) == 0 ? 0 : 1 + (random >> 31);
    const unsigned first = std::min(provider + 1 + skip, Tables - 1);
    unsigned chosen = first;
    while (chosen < Tables && tables[chosen][index[chosen]].useful != 0) {
        ++chosen;
    }
    chosen = chosen == Tables ? first : chosen;
    tables[chosen][index[chosen]] = {tag[chosen], static_cast<std::int8_t>(taken ? 0 : -1), 0};
}

/** A loop whose branch was taken the same number of times, three times running, overrides TAGE. */
bool Ltage::withLoops(std::uint64_t pc, bool tagePrediction, bool taken) {
    const unsigned sets = loops.size() / LoopWays;
    Loop *const set = &loops[pc % sets * LoopWays];
    const std::uint16_t tag = pc / sets & LoopFieldMask;
    Loop *loop = std::find_if(set, set + LoopWays, [&](const Loop &l) { return l.tag == tag; });
    if (loop == set + LoopWays) {
        for (loop = set; tagePrediction != taken && loop != set + LoopWays; ++loop) {
            if (loop->age-- == 0) {
                *loop = {tag, 0, 0, 0, UINT8_MAX};
                break;
            }
        }
        return tagePrediction;
    }

    const bool confident = loop->confidence == LoopConfident;
    const bool loopSays = loop->current + 1 != loop->trips;
    const bool prediction = confident && trustLoops >= 0 ? loopSays : tagePrediction;
    if (confident && loopSays != tagePrediction) {
        nudge(trustLoops, loopSays == taken, 7);
    }
    if (confident && loopSays != taken) {
        *loop = {tag};
        return prediction;
    }
    loop->current = (loop->current + 1) & LoopFieldMask;
    if (!taken) {
        const bool same = loop->current == loop->trips && loop->trips >= 3;
        loop->confidence = same ? std::min(loop->confidence + 1U, LoopConfident) : 0;
        loop->trips = loop->current;
        loop->current = 0;
    }
    return prediction;
}

bool Ltage::predictAndTrain(std::uint64_t pc, bool taken) {
    return withLoops(pc, tage(pc, taken), taken);
}

} // namespace perspective::model
