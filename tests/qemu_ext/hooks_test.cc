// SPDX-License-Identifier: BSD-3-Clause
// When the model calls a policy's hooks.
#include <memory>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "qemu-ext/core/pipeline.hh"

namespace perspective::model {
namespace {

constexpr std::uint64_t Kernel = 0xffffffff81000000;
constexpr Uop Slow{Kernel, Uop::Kind::Compute, 0, 20, 8, {}, {Scratch, NoResult}};

/** Each call as a letter, and then the offset of its load. */
std::string calls;

class Diarist : public Scheme {
  public:
    [[nodiscard]] Decision decide(const Transmitter &access, ViewUnit & /*views*/) const override {
        note('d', access);
        return {};
    }
    void visible(const Judged &access) override { note('v', access.transmitter); }
    void squashed(const Judged &access) override { note('s', access.transmitter); }
    void committed(const Judged &access) override { note('c', access.transmitter); }

  private:
    static void note(char letter, const Transmitter &access) {
        calls += letter + std::to_string(access.pc.value - Kernel) + ' ';
    }
};

const bool registered = registerScheme<Diarist>("diarist");

class Hooks : public testing::Test {
  protected:
    Hooks() {
        calls.clear();
        Defence defence;
        defence.settings.scheme = "diarist";
        pipeline = std::make_unique<Pipeline>(Machine{}, defence, ram);
    }

    /** Every access is to one address. */
    void run(const std::vector<Uop> &uops) {
        for (const Uop &uop : uops) {
            const Step step{&uop, Kernel};
            pipeline->run(&step, &step + 1);
        }
        pipeline->catchUp();
    }

    const GuestRam ram{nullptr, 0};
    std::unique_ptr<Pipeline> pipeline;
};

TEST_F(Hooks, APolicyJudgesLoadsInFlightBeforeItHearsHowTheOlderOneEnded) {
    const Uop branch{Kernel, Uop::Kind::Branch, 0, 1, 8, {Scratch}};
    run({Slow, branch, {Kernel + 1, Uop::Kind::Load}, {Kernel + 2, Uop::Kind::Load}});
    EXPECT_EQ(calls, "d1 d2 v1 v2 c1 c2 ");
}

TEST_F(Hooks, ALoadThatPassesAStoreToItsAddressIsSquashed) {
    run({Slow, {Kernel, Uop::Kind::Store, 0, 1, 8, {Scratch}}, {Kernel + 1, Uop::Kind::Load}});
    EXPECT_EQ(calls, "d1 v1 s1 c1 ");
}

TEST_F(Hooks, SoIsOneOnAWrongPath) {
    pipeline->judge({Transmitter::Kind::Load, true, {Kernel + 1}, {Kernel}});
    run({Slow});
    EXPECT_EQ(calls, "d1 s1 ");
}

} // namespace
} // namespace perspective::model
