// SPDX-License-Identifier: BSD-3-Clause
// A policy with a parameter, a counter and state, as a user would write it.
#include <stdexcept>

#include <gtest/gtest.h>

#include "tests/hw/machine.hh"

namespace perspective::test {
namespace {

/** Holds everything once it has seen enough squashes. */
class Wary : public Scheme {
  public:
    explicit Wary(Declarations &declare)
        : patience(declare.parameter("patience", 2, {1, 10}, "Squashes that it puts up with")),
          squashes(declare.counter("squashes", "Squashes seen")) {}

    [[nodiscard]] Decision decide(const Transmitter & /*access*/,
                                  ViewUnit & /*views*/) const override {
        return {seen >= patience ? &Counters::holdsOther : nullptr, {}};
    }

    void squashed(const Judged & /*access*/) override {
        ++seen;
        ++squashes;
    }

  private:
    const std::int64_t patience;
    std::uint64_t &squashes;
    std::int64_t seen = 0;
};

const bool registered = registerScheme<Wary>("wary");

Settings wary(const ParameterValues &values) {
    Settings settings = settingsFor("wary");
    settings.parameters = values;
    return settings;
}

TEST(OwnPolicy, ItsParameterHasItsUsualValueOrTheGivenOne) {
    Tables tables;
    EXPECT_EQ(Core(tables, wary({})).guard.facts().at("policy_patience"), 2);
    Core core(tables, wary({{"patience", 1}}));
    EXPECT_EQ(core.execute(load(Text, DirectMap)), nullptr);
    core.guard.tell(&Scheme::squashed, {});
    EXPECT_EQ(core.execute(load(Text, DirectMap)), &Counters::holdsOther);
}

TEST(OwnPolicy, ItsCounterIsReportedAndResetWithTheOthers) {
    Tables tables;
    Core core(tables, wary({}));
    core.guard.tell(&Scheme::squashed, {});
    const Guard::NamedCounter counter = core.guard.allCounters().back();
    EXPECT_EQ(counter.name, "policy_squashes");
    EXPECT_EQ(counter.value, 1U);
    core.guard.resetCounters();
    EXPECT_EQ(counter.value, 0U);
}

TEST(OwnPolicy, OnlyOneThatOverridesAHookHasHooks) {
    Tables tables;
    EXPECT_TRUE(Core(tables, wary({})).guard.hasHooks());
    EXPECT_FALSE(Core(tables, settingsFor("perspective")).guard.hasHooks());
}

TEST(OwnPolicy, BadValuesAndNamesAreRefused) {
    Tables tables;
    EXPECT_THROW(Core(tables, wary({{"patience", 11}})), std::invalid_argument);
    EXPECT_THROW(Core(tables, wary({{"patients", 1}})), std::invalid_argument);
    EXPECT_THROW(registerScheme<Wary>("fence"), std::logic_error);
    Declarations declare;
    declare.counter("twice", "");
    EXPECT_THROW(declare.parameter("twice", 0, {}, ""), std::invalid_argument);
    EXPECT_THROW(declare.counter("=1+1", ""), std::invalid_argument);
}

} // namespace
} // namespace perspective::test
