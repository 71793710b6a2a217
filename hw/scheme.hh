// SPDX-License-Identifier: BSD-3-Clause
// A defence's policy. Each lives in one file under schemes/ and registers itself.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "hw/counters.hh"
#include "hw/transmitter.hh"
#include "hw/view_unit.hh"

namespace perspective {

/** Why a transmitter must wait, named by the counter of such holds. */
using Cause = std::uint64_t Counters::*;

struct Decision {
    /** Null if the transmitter may issue before its visibility point. */
    Cause cause = nullptr;
    /** What the views said, if the scheme asked them. */
    ViewLookup lookup;
    /** It waits only until no operand is tainted, which is at its visibility point or before. */
    bool untilUntainted = false;
    /** It issues, but changes no replacement state before its visibility point. */
    bool leavesNoTrace = false;

    [[nodiscard]] bool mustWait() const { return cause != nullptr; }
};

/** What a scheme asks of an engine beyond an access's addresses. Each costs host time. */
struct Needs {
    bool taint = false; // Transmitter::tainted, and a decision on each tainted branch
    bool l1 = false;    // Transmitter::hitsL1
};

class Scheme {
  public:
    virtual ~Scheme() = default;

    /** False lets an engine skip the scheme, and the tracking of branches, altogether. */
    [[nodiscard]] virtual bool everHolds() const { return true; }
    [[nodiscard]] virtual Needs needs() const { return {}; }
    [[nodiscard]] virtual Decision decide(const Transmitter &transmitter,
                                          ViewUnit &views) const = 0;
};

using SchemeFactory = std::function<std::unique_ptr<Scheme>()>;

bool registerScheme(const std::string &name, SchemeFactory factory);

/** At namespace scope: `const bool registered = registerScheme<Mine>("mine");` */
template <class Policy> bool registerScheme(const std::string &name) {
    return registerScheme(name, [] { return std::make_unique<Policy>(); });
}

/** Throws std::invalid_argument, with the names that exist, for an unknown one. */
std::unique_ptr<Scheme> makeScheme(const std::string &name);

} // namespace perspective
