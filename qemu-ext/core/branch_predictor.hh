// SPDX-License-Identifier: BSD-3-Clause
// Where fetch goes after a branch: L-TAGE, a BTB, a return stack and an indirect-target cache.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "qemu-ext/core/ltage.hh"
#include "qemu-ext/decode/instruction.hh"
#include "qemu-ext/guest/machine.hh"

namespace perspective::model {

class BranchPredictor {
  public:
    enum class Verdict : std::uint8_t { Right, FixedInDecode, Wrong };

    explicit BranchPredictor(const Machine &machine)
        : btb(machine.btbEntries), returns(machine.rasEntries) {}

    Verdict conditional(std::uint64_t pc, bool taken) {
        // Without a target, fetch can only fall through.
        const bool predicted = direction.predictAndTrain(pc, taken) && btbSlot(pc) == pc;
        record(pc, taken);
        if (predicted == taken) {
            return Verdict::Right;
        }
        btbSlot(pc) = taken ? pc : btbSlot(pc);
        return Verdict::Wrong;
    }

    /** A jump, call or return that went to `target`. */
    Verdict unconditional(const Instruction &branch, std::uint64_t target) {
        Verdict verdict = Verdict::Right;
        if (branch.flow == Instruction::Flow::Return) {
            guess = returns[top];
            verdict = guess == target ? Verdict::Right : Verdict::Wrong;
            top = (top == 0 ? returns.size() : top) - 1;
        } else if (branch.target == 0) {
            verdict = indirect(branch.pc, target);
        } else if (btbSlot(branch.pc) != branch.pc) {
            btbSlot(branch.pc) = branch.pc;
            verdict = Verdict::FixedInDecode;
        }
        if (branch.flow == Instruction::Flow::Call) {
            top = top + 1 == returns.size() ? 0 : top + 1;
            returns[top] = branch.next();
        }
        record(branch.pc, true);
        return verdict;
    }

    /** Those of indirect jumps and calls. */
    void forgetTargets() { targets = {}; }
    bool predictsTargets = true;

    /** For the latest return or indirect branch, or 0 if it had no idea. */
    [[nodiscard]] std::uint64_t guessedTarget() const { return guess; }

    // For branches on a wrong path, which neither train the predictor nor enter its history.

    [[nodiscard]] bool expectsTaken(std::uint64_t pc) const {
        return btb[pc & (btb.size() - 1)] == pc && direction.peek(pc);
    }

    /** Of an indirect jump or call, or 0. */
    [[nodiscard]] std::uint64_t expectedTarget(std::uint64_t pc) const {
        if (!predictsTargets) {
            return 0;
        }
        const auto &set = targets[targetSet(pc)];
        return set[0].pc == pc ? set[0].target : set[1].pc == pc ? set[1].target : 0;
    }

    /** Of the return that follows so many others. */
    [[nodiscard]] std::uint64_t expectedReturn(std::size_t others) const {
        return returns[(top + returns.size() - others % returns.size()) % returns.size()];
    }

  private:
    struct Target {
        std::uint64_t pc = 0;
        std::uint64_t target = 0;
    };

    /** A direct branch has one target, so an entry need only say whose it is. */
    std::uint64_t &btbSlot(std::uint64_t pc) { return btb[pc & (btb.size() - 1)]; }

    void record(std::uint64_t pc, bool taken) {
        direction.record(pc, taken);
        outcomes = outcomes << 1 | (taken ? 1 : 0);
    }

    [[nodiscard]] std::size_t targetSet(std::uint64_t pc) const {
        const std::uint64_t path = recentTargets[0] ^ recentTargets[1] >> 2 ^ recentTargets[2] >> 4;
        return (pc ^ outcomes ^ path) % targets.size();
    }

    Verdict indirect(std::uint64_t pc, std::uint64_t target) {
        if (!predictsTargets) {
            guess = 0;
            return Verdict::Wrong;
        }
        auto &set = targets[targetSet(pc)];
        recentTargets = {target, recentTargets[0], recentTargets[1]};
        if (set[0].pc != pc) {
            std::swap(set[0], set[1]);
        }
        guess = set[0].pc == pc ? set[0].target : 0;
        const bool right = set[0].pc == pc && set[0].target == target;
        set[0] = {pc, target};
        return right ? Verdict::Right : Verdict::Wrong;
    }

    Ltage direction;
    std::vector<std::uint64_t> btb;
    std::vector<std::uint64_t> returns;
    std::size_t top = 0;
    std::array<std::array<Target, 2>, 256> targets{};
    std::array<std::uint64_t, 3> recentTargets{};
    std::uint64_t outcomes = 0;
    std::uint64_t guess = 0;
};

} // namespace perspective::model
