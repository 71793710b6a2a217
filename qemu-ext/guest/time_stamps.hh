// SPDX-License-Identifier: GPL-2.0-only
// Replaces what RDTSC and RDTSCP give the guest, whose every clock is made from those.
//
// The plugin interface cannot write a register. But QEMU's generated code keeps a pointer to the
// CPU's state in the host's RBP, and that state begins with the general registers. Both
// instructions end their blocks, so the result is there as the CPU's next block starts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>

#include "qemu-ext/guest/registers.hh"

namespace perspective::model {

class TimeStamps {
  public:
    /** From QEMU's own count, and whether every CPU has been halted since the last read. */
    using Clock = std::function<std::uint64_t(std::uint64_t counted, bool slept)>;

    explicit TimeStamps(Clock clock) : clock(std::move(clock)) {}

    static bool isRead(const std::string &bytes) {
        return bytes == "\x0f\x31" || bytes == "\x0f\x01\xf9";
    }

    /** `frame` is that of a callback, where the caller's RBP is saved. */
    void blockStarts(void *frame, const GuestRegisters &registers) {
        if (auto *const next = *static_cast<std::uint64_t **>(frame); next != general) {
            general = next;
            running = &cpus[next];
        }
        running->halted = false;
        if (std::exchange(running->reads, false)) {
            replace(registers);
        }
    }

    void reads() { running->reads = true; }

    void halts() {
        running->halted = true;
        slept |= std::all_of(cpus.begin(), cpus.end(), [](auto &cpu) { return cpu.second.halted; });
    }

  private:
    struct Cpu {
        bool reads = false;
        bool halted = false;
    };

    void replace(const GuestRegisters &registers) {
        using R = GuestRegisters;
        if (!std::exchange(checked, true)) {
            const CpuState state = registers.state();
            if (!std::equal(state.general.begin(), state.general.end(), general)) {
                throw std::runtime_error("this QEMU keeps the guest's registers elsewhere");
            }
        }
        const std::uint64_t time =
            clock(general[R::Rdx] << 32 | general[R::Rax], std::exchange(slept, false));
        general[R::Rax] = std::uint32_t(time);
        general[R::Rdx] = time >> 32;
    }

    const Clock clock;
    std::map<std::uint64_t *, Cpu> cpus; // those that have run, by their registers
    std::uint64_t *general = nullptr;
    Cpu *running = nullptr;
    bool slept = false;
    bool checked = false;
};

} // namespace perspective::model
