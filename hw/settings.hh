// SPDX-License-Identifier: BSD-3-Clause
// Everything about the hardware that an experiment may vary.
#pragma once

#include <cstdint>
#include <string>

#include "hw/declarations.hh"

namespace perspective {

enum class ThreatModel : std::uint8_t {
    Spectre,    // visible once every older control instruction has resolved as predicted
    Bypass,     // and every older store that a load may have passed has its address
    Futuristic, // visible once it is the oldest uncommitted instruction
};

enum class Transmitters : std::uint8_t {
    Loads,  // with software prefetches and read-modify-write
    Memory, // and stores, which leak through the TLB
};

enum class Scope : std::uint8_t { Kernel, All };

struct CacheGeometry {
    unsigned entries = 128;
    unsigned ways = 4;
};

struct Settings {
    std::string scheme = "unsafe";
    /** The shared library that has this policy, unless it is a built-in one. */
    std::string library;
    /** For those of the policy's own parameters that are not to have their usual value. */
    ParameterValues parameters;
    ThreatModel threatModel = ThreatModel::Spectre;
    Transmitters transmitters = Transmitters::Loads;
    Scope scope = Scope::Kernel;

    CacheGeometry isvCache;
    CacheGeometry dsvCache;
    /** Bytes of code that one ISV entry covers. */
    unsigned isvEntryReach = 64;
    /** Refills in flight, for both caches together. A miss that finds no slot is not refilled. */
    unsigned refillSlots = 4;
    /** For control experiments: caches of unbounded size that are filled in no time. */
    bool idealCaches = false;
    /** Bytes of code for each bit of an ISV entry. It is set only if all of them are trusted. */
    unsigned isvGranule = 1;
    /** Neighbouring pages that one DSV entry covers, at one bit each. */
    unsigned dsvEntryPages = 1;

    /** Throws std::invalid_argument, naming the setting, if the hardware cannot be built. */
    void validate() const;

    /** Valid, view id, tag, data and replacement bits. */
    [[nodiscard]] unsigned isvEntryBits() const;
    [[nodiscard]] unsigned dsvEntryBits() const;
};

/** These take the words of the machine file, and throw std::invalid_argument for others. */
ThreatModel parseThreatModel(const std::string &word);
Transmitters parseTransmitters(const std::string &word);
Scope parseScope(const std::string &word);

/** The bits needed to tell `count` things apart. */
constexpr unsigned bitsFor(std::uint64_t count) {
    unsigned bits = 0;
    while ((1ULL << bits) < count) {
        ++bits;
    }
    return bits;
}

} // namespace perspective
