// SPDX-License-Identifier: BSD-3-Clause
// What one scheme lets out of a transient window, and out of the windows that nest in it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "qemu-ext/core/front_end.hh"
#include "qemu-ext/core/pipeline.hh"
#include "qemu-ext/wrong_path/emulator.hh"
#include "qemu-ext/wrong_path/operation.hh"

namespace perspective::model {

/** Something that a wrong path does to the memory system. */
struct Trace {
    enum class Kind : std::uint8_t { Fetch, Translation, Fill };

    std::uint64_t pc;
    std::uint64_t address;
    Kind kind;

    bool operator==(const Trace &other) const {
        return pc == other.pc && address == other.address && kind == other.kind;
    }
};

/** Bytes of memory as they were before a store. */
struct OldBytes {
    std::uint64_t address;
    std::vector<std::uint8_t> bytes;
};

/** The core has run straight on from `start`, and a load on the way has passed a store. */
struct Replay {
    CpuState state;
    std::uint64_t start;
    std::vector<OldBytes> overwritten; // since the start
    Bypass bypass;
    std::vector<OldBytes> stale; // what the load reads
};

class Speculation {
  public:
    Speculation(Emulator &emulator, Operations &operations, const FrontEnd &front,
                Pipeline &pipeline, unsigned window, std::vector<Trace> &traces)
        : emulator(emulator), operations(operations), front(front), pipeline(pipeline),
          window(window), budget(WindowsInAll * window), traces(traces) {}

    /** The state is that just after `branch`, which really went to `realTarget`. */
    void afterBranch(CpuState state, std::uint64_t branch, std::uint64_t realTarget,
                     std::uint64_t wrongTarget);
    void afterBypass(const Replay &replay);

  private:
    /** Of instructions, for a path and all that nest in it. */
    static constexpr unsigned WindowsInAll = 4;

    /** What a value depends on, as a set. */
    using Waits = std::uint8_t;
    static constexpr Waits Held = 1;      // a load that never returns
    static constexpr Waits Transient = 2; // a load that is short of its visibility point

    struct Store {
        std::uint64_t address;
        unsigned size;
        Waits data;
    };

    struct Path {
        CpuState state;
        std::uint64_t pc = 0;
        /** The scheme's threat model counts it as speculative. */
        bool shadowed = true;
        /** Its next load has issued already. */
        bool committedToLoad = false;
        unsigned length = 0;
        std::uint64_t fetchedLine = 0;
        std::array<Waits, 16> general{};
        Waits flags = 0;
        std::vector<Store> stores;
        std::vector<std::uint64_t> calls; // their return addresses
        unsigned returnsBeyond = 0;       // those calls

        [[nodiscard]] Waits of(RegisterSet set) const;
        [[nodiscard]] Waits storedAt(std::uint64_t address, unsigned size) const;
        Waits apply(const Operation &operation, Waits loaded);
    };

    /** Where fetch went after a branch, and whether the core gets to check that. */
    struct Guess {
        std::uint64_t target;
        bool resolves;
    };

    void explore(Path path);
    /** Until it ends, or a branch's outcome is not the guess. The outcome is then in `path.pc`. */
    std::optional<Guess> follow(Path &path);
    /** False if the path ends before this instruction. */
    bool step(Path &path, const Operation &operation);
    /** What its loads give. */
    Waits accessMemory(Path &path, const Operation &operation, std::optional<Store> &store);
    bool issues(Path &path, const MemoryOperand &operand, std::uint64_t pc, std::uint64_t address);
    bool resolves(const Path &path, std::uint64_t pc, Waits deciding);
    std::uint64_t predict(Path &path, const Operation &branch) const;
    void restore(const std::vector<OldBytes> &old);

    Emulator &emulator;
    Operations &operations;
    const FrontEnd &front;
    Pipeline &pipeline;
    const unsigned window;
    unsigned budget;
    std::vector<Trace> &traces;

    // Of the instruction that the emulator is running:
    std::optional<Guess> guess;
    std::vector<OldBytes> unissued; // it stores there, but the core does not
};

} // namespace perspective::model
