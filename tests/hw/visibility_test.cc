// SPDX-License-Identifier: BSD-3-Clause
#include <array>

#include <gtest/gtest.h>

#include "hw/visibility.hh"

namespace perspective {
namespace {

enum class State : std::uint8_t { Unresolved, Settled, Squashed };

struct Handle {
    const State *state;

    [[nodiscard]] bool squashed() const { return *state == State::Squashed; }
    [[nodiscard]] bool settled() const { return *state == State::Settled; }
};

/** Branches 10, 20 and 30 are in flight, and instruction 5 is the oldest. */
struct Window {
    explicit Window(ThreatModel model) : visibility(model) {
        for (Sequence i = 0; i < states.size(); ++i) {
            visibility.dispatchedControl(10 * (i + 1), {&states.at(i)});
        }
    }

    bool visible(Sequence instruction) {
        return instruction <= visibility.frontier([] { return 5; });
    }

    std::array<State, 3> states{};
    VisibilityPoint<Handle> visibility;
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
    window.visibility.dispatchedControl(50, {&later});
    EXPECT_FALSE(window.visible(40));
    window.states[0] = State::Settled;
    EXPECT_TRUE(window.visible(40));
    EXPECT_FALSE(window.visible(51));
}

/** Past the branches, all settled: a store at 40, and a load at 50. */
struct PassedStore : Window {
    explicit PassedStore(ThreatModel model) : Window(model) {
        states.fill(State::Settled);
        visibility.dispatchedStore({&store});
        visibility.dispatchedLoad(50);
    }

    State store = State::Unresolved;
};

TEST(Visibility, AStoreBlocksFromTheFirstLoadAfterItUntilItSettles) {
    PassedStore window(ThreatModel::Bypass);
    EXPECT_TRUE(window.visible(49));
    EXPECT_FALSE(window.visible(50));
    EXPECT_FALSE(window.visible(51));
    window.store = State::Settled;
    EXPECT_TRUE(window.visible(51));
}

TEST(Visibility, AStoreBlocksNothingUnderSpectre) {
    PassedStore window(ThreatModel::Spectre);
    EXPECT_TRUE(window.visible(50));
}

TEST(Visibility, AStoreStillBlocksOnceTheLoadAfterItIsSquashed) {
    Window window(ThreatModel::Bypass);
    window.states.fill(State::Settled);
    State store = State::Unresolved;
    const State mispredicted = State::Settled;
    const State onItsWrongPath = State::Squashed;
    window.visibility.dispatchedStore({&store});
    window.visibility.dispatchedControl(45, {&mispredicted});
    window.visibility.dispatchedLoad(50);
    window.visibility.dispatchedControl(55, {&onItsWrongPath});
    window.visibility.dispatchedLoad(60);
    EXPECT_FALSE(window.visible(60));
    store = State::Squashed;
    EXPECT_TRUE(window.visible(60));
}

TEST(Visibility, FuturisticWaitsUntilItIsTheOldest) {
    Window window(ThreatModel::Futuristic);
    window.states.fill(State::Settled);
    EXPECT_TRUE(window.visible(5));
    EXPECT_FALSE(window.visible(6));
}

} // namespace
} // namespace perspective
