// SPDX-License-Identifier: BSD-3-Clause
// Where a core's cycles go, by one rule for both engines. A cycle in which nothing commits is
// charged to whatever delayed the next micro-op that does.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace perspective {

class CpiStack {
  public:
    enum Part : std::uint8_t { Commit, Squash, Fetch, Dispatch, Held, Memory, Execute, PartCount };

    static constexpr std::array<const char *, PartCount> Names{
        "stack_commit", "stack_squash", "stack_fetch",  "stack_dispatch",
        "stack_held",   "stack_memory", "stack_execute"};

    /** A micro-op that nothing delays commits this long after it is fetched, and dispatched. */
    static constexpr std::uint64_t FetchToCommit = 7;
    static constexpr std::uint64_t DispatchToCommit = 3;

    struct MicroOp {
        std::uint64_t fetched = 0;
        std::uint64_t dispatched = 0;
        bool followsSquash = false;
        Part waitsFor = Execute; // once it is dispatched: Held, Memory or Execute
    };

    /** Charge the cycles after `previous`, the commit before, up to this micro-op's `commit`. */
    void add(std::uint64_t previous, std::uint64_t commit, const MicroOp &op) {
        if (commit == previous) {
            return;
        }
        const std::uint64_t fetched = std::clamp(op.fetched + FetchToCommit, previous + 1, commit);
        const std::uint64_t entered = std::clamp(op.dispatched + DispatchToCommit, fetched, commit);
        ++cycles[Commit];
        cycles[op.followsSquash ? Squash : Fetch] += fetched - (previous + 1);
        cycles[op.followsSquash ? Squash : Dispatch] += entered - fetched;
        cycles[op.waitsFor] += commit - entered;
    }

    std::array<std::uint64_t, PartCount> cycles{};
};

} // namespace perspective
