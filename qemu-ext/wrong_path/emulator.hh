// SPDX-License-Identifier: BSD-3-Clause
// Runs kernel code in Unicorn from a CPU's real state. It sees the guest's memory read-only, and
// writes to copies of pages, so that nothing is left of a run when it ends.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "qemu-ext/guest/cpu_state.hh"
#include "qemu-ext/guest/ram.hh"
#include "qemu-ext/wrong_path/operation.hh"

struct uc_struct;
struct uc_context;

namespace perspective::model {

class Emulator {
  public:
    /** The pages that have been written to. */
    struct Copies {
        std::vector<std::uint64_t> frames;
        std::vector<std::uint8_t> bytes;
    };

    /** Throws std::runtime_error if Unicorn cannot be set up. */
    explicit Emulator(const GuestRam &ram);
    ~Emulator();
    Emulator(const Emulator &) = delete;
    Emulator &operator=(const Emulator &) = delete;

    /**
     * `before(pc)` comes before each instruction, and ends the run by giving false. So does an
     * exception in the guest. Data that is not mapped, or is no RAM, reads as zeros.
     */
    void run(const CpuState &state, std::uint64_t pc,
             const std::function<bool(std::uint64_t)> &before);

    // The parts of a run, for one that stops, forks and goes on.

    void load(const CpuState &state);
    void resume(std::uint64_t pc, const std::function<bool(std::uint64_t)> &before);
    [[nodiscard]] Copies save() const;
    void restore(const Copies &saved);

    // During a run, or after it.

    [[nodiscard]] CpuState state() const;
    [[nodiscard]] std::uint64_t general(unsigned number) const;
    [[nodiscard]] std::uint64_t addressOf(const MemoryOperand &operand) const;
    std::vector<std::uint8_t> read(std::uint64_t address, unsigned size);
    /** During a run, only to pages that it has stored to. */
    void write(std::uint64_t address, const std::vector<std::uint8_t> &bytes);

  private:
    struct Hooks;

    /** Where a physical page, or a stand-in for one that is missing, is during this run. */
    bool place(std::uint64_t frame, bool writes, std::uint64_t &where, bool &writable);
    /** Where that byte is during this run, or nothing if no further page can be copied. */
    std::optional<std::uint64_t> placeByte(std::uint64_t address, bool writes);
    /** Unicorn keeps what it has translated, and does not see the guest rewrite its code. */
    void checkCode(std::uint64_t address, std::uint64_t frame);

    const GuestRam ram;
    uc_struct *engine = nullptr;
    uc_context *pristine = nullptr;
    std::vector<std::uint8_t> copies;
    std::vector<std::uint64_t> copied;                                 // the frame of each
    std::unordered_map<std::uint64_t, std::vector<std::uint8_t>> code; // as last seen, by frame
    std::vector<std::uint64_t> rewritten;  // pages whose translations are still to be dropped
    std::optional<std::uint64_t> pausedAt; // to drop them
    std::uint64_t cr3 = 0;
    std::uint64_t gsBase = 0;
    const std::function<bool(std::uint64_t)> *listener = nullptr;
};

} // namespace perspective::model
