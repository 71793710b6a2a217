// SPDX-License-Identifier: BSD-3-Clause
#include <array>

#include <gtest/gtest.h>

#include "hw/visibility.hh"

namespace perspective {
namespace {

enum class State : std::uint8_t { Unresolved, Settled, Squashed };

struct Branch {
    Sequence number;
    const State *state;

    [[nodiscard]] Sequence sequence() const { return number; }
    [[nodiscard]] bool squashed() const { return *state == State::Squashed; }
    [[nodiscard]] bool settled() const { return *state == State::Settled; }
};

/** Branches 10, 20 and 30 are in flight, and instruction 5 is the oldest. */
struct Window {
    explicit Window(ThreatModel model) : visibility(model) {
        for (Sequence i = 0; i < states.size(); ++i) {
            visibility.dispatched({10 * (i + 1), &states.at(i)});
        }
    }

    bool visible(Sequence instruction) {
        return instruction <= visibility.frontier([] { return 5; });
    }

    std::array<State, 3> states{};
    VisibilityPoint<Branch> visibility;
};

TEST(Visibility, OnlyStrictlyOlderBranchesBlock) {
    Window window(ThreatModel::Spectre);
    EXPECT_TRUE(window.visible(10));
    EXPECT_FALSE(window.visible(11));
}

TEST(Visibility, WaitsForTheLastOfTheOlderBranchesInAnyOrder) {
    Window window(ThreatModel::Spectre);
    window.states[1] = State::Settled;
    EXPECT_FALSE(window.visible(21));
    window.states[0] = State::Settled;
    EXPECT_TRUE(window.visible(21));
    EXPECT_FALSE(window.visible(31));
    window.states[2] = State::Settled;
    EXPECT_TRUE(window.visible(31));
}

TEST(Visibility, BranchesOnAWrongPathBlockNothingAfterIt) {
    Window window(ThreatModel::Spectre);
    window.states = {State::Unresolved, State::Squashed, State::Squashed};
    const State later = State::Unresolved;
    window.visibility.dispatched({50, &later});
    EXPECT_FALSE(window.visible(40));
    window.states[0] = State::Settled;
    EXPECT_TRUE(window.visible(40));
    EXPECT_FALSE(window.visible(51));
}

TEST(Visibility, FuturisticWaitsUntilItIsTheOldest) {
    Window window(ThreatModel::Futuristic);
    window.states.fill(State::Settled);
    EXPECT_TRUE(window.visible(5));
    EXPECT_FALSE(window.visible(6));
}

} // namespace
} // namespace perspective
