// SPDX-License-Identifier: BSD-3-Clause
#include "hw/settings.hh"

#include <stdexcept>

#include "hw/abi.h"
#include "hw/address.hh"
#include "hw/choose.hh"

namespace perspective {
namespace {

constexpr unsigned TextOffsetBits = 30; // x86-64 Linux keeps its image within 1 GB
constexpr unsigned KernelPageBits = VirtualBits - 1 - PageShift;

bool isPowerOfTwo(unsigned n) { return n != 0 && (n & (n - 1)) == 0; }

void require(bool holds, const std::string &rule) {
    if (!holds) {
        throw std::invalid_argument(rule);
    }
}

void validateGeometry(const CacheGeometry &cache, const std::string &name) {
    require(cache.ways != 0 && cache.entries % cache.ways == 0 &&
                isPowerOfTwo(cache.entries / cache.ways),
            "the " + name + " cache's entries must be its ways times a power of two");
}

unsigned overheadBits(const CacheGeometry &cache, unsigned blockBits) {
    const unsigned tag = blockBits - bitsFor(cache.entries / cache.ways);
    return 1 + PERSPECTIVE_VIEW_ID_BITS + tag + bitsFor(cache.ways);
}

} // namespace

void Settings::validate() const {
    validateGeometry(isvCache, "ISV");
    validateGeometry(dsvCache, "DSV");
    require(isPowerOfTwo(isvEntryReach) && isvEntryReach >= 8 &&
                isvEntryReach <= PERSPECTIVE_TEXT_PER_ISV_PAGE,
            "an ISV entry's reach must be a power of two from 8 to 32768 bytes");
    require(isPowerOfTwo(isvGranule) && (isvGranule == 1 || isvGranule >= 8) &&
                isvGranule <= isvEntryReach,
            "the ISV granule must be 1, or a power of two from 8 to an entry's reach");
    require(isPowerOfTwo(dsvEntryPages) && dsvEntryPages <= 64,
            "a DSV entry's pages must be a power of two up to 64");
    require(refillSlots != 0, "there must be a refill slot");
}

unsigned Settings::isvEntryBits() const {
    return overheadBits(isvCache, TextOffsetBits - bitsFor(isvEntryReach)) +
           isvEntryReach / isvGranule;
}

unsigned Settings::dsvEntryBits() const {
    return overheadBits(dsvCache, KernelPageBits - bitsFor(dsvEntryPages)) + dsvEntryPages;
}

ThreatModel parseThreatModel(const std::string &word) {
    return choose<ThreatModel>(word, {{"spectre", ThreatModel::Spectre},
                                      {"bypass", ThreatModel::Bypass},
                                      {"futuristic", ThreatModel::Futuristic}});
}

Transmitters parseTransmitters(const std::string &word) {
    return choose<Transmitters>(word,
                                {{"loads", Transmitters::Loads}, {"memory", Transmitters::Memory}});
}

Scope parseScope(const std::string &word) {
    return choose<Scope>(word, {{"kernel", Scope::Kernel}, {"all", Scope::All}});
}

} // namespace perspective
