// SPDX-License-Identifier: BSD-3-Clause
// A defence's policy. Each is one file, in schemes/ or in a user's folder, and registers itself.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <type_traits>

#include "hw/counters.hh"
#include "hw/declarations.hh"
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

/** An access, and what the policy decided when it was about to issue. */
struct Judged {
    Transmitter transmitter;
    Decision decision;
};

/**
 * Each core has its own. A policy with parameters or counters has a constructor that takes
 * `Declarations &`. One with state reads it in decide(), and changes it in the hooks.
 */
class Scheme {
  public:
    using Hook = void (Scheme::*)(const Judged &);

    virtual ~Scheme() = default;

    /** False lets an engine skip the scheme, and the tracking of branches, altogether. */
    [[nodiscard]] virtual bool everHolds() const { return true; }
    [[nodiscard]] virtual Needs needs() const { return {}; }
    [[nodiscard]] virtual Decision decide(const Transmitter &transmitter,
                                          ViewUnit &views) const = 0;

    // The hooks, for each load or store that was judged, whether or not it was held.

    /** It is past its visibility point, or no longer tainted if it waited only for that. */
    virtual void visible(const Judged & /*access*/) {}
    /** It was on a wrong path, or must be replayed. State that this changes can leak. */
    virtual void squashed(const Judged & /*access*/) {}
    virtual void committed(const Judged & /*access*/) {}
};

struct Registration {
    std::function<std::unique_ptr<Scheme>(Declarations &)> make;
    /** If not, the engines save the host time that following each access to its end takes. */
    bool hasHooks;
};

using Registry = std::map<std::string, Registration>;

bool registerScheme(const std::string &name, Registration registration);

/**
 * The policies of a library that was built from a user's files and this folder's, or the built-in
 * ones if its path is empty. Throws std::invalid_argument if it cannot be loaded.
 */
const Registry &registeredSchemes(const std::string &library = "");

/** At namespace scope: `const bool registered = registerScheme<Mine>("mine");` */
template <class Policy> bool registerScheme(const std::string &name) {
    const auto make = [](Declarations &declarations) -> std::unique_ptr<Scheme> {
        if constexpr (std::is_constructible_v<Policy, Declarations &>) {
            return std::make_unique<Policy>(declarations);
        } else {
            return std::make_unique<Policy>();
        }
    };
    // A hook that the policy does not override is still a member of Scheme.
    constexpr bool NoHooks = std::is_same_v<decltype(&Policy::visible), Scheme::Hook> &&
                             std::is_same_v<decltype(&Policy::squashed), Scheme::Hook> &&
                             std::is_same_v<decltype(&Policy::committed), Scheme::Hook>;
    return registerScheme(name, {make, !NoHooks});
}

} // namespace perspective
