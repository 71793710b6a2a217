// SPDX-License-Identifier: BSD-3-Clause
// One speculation window, with labels on its values. A watcher says which loads to mark.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "qemu-ext/wrong_path/emulator.hh"
#include "qemu-ext/wrong_path/operation.hh"
#include "qemu-ext/wrong_path/taint.hh"

namespace perspective::model {

struct TransientAccess {
    const MemoryOperand &operand;
    std::uint64_t pc;
    std::uint64_t address;
    Label addressLabel;
    bool mapped;
    std::optional<Label> stored; // of what the wrong path itself has put there
};

class Watcher {
  public:
    virtual ~Watcher() = default;

    /** The label of what it loads, or nothing if the path cannot go on. */
    virtual std::optional<Label> access(const TransientAccess &access) = 0;
    /** A branch depends on a marked or a speculative load. False if the path cannot go on. */
    virtual bool markedBranch(std::uint64_t pc, Label label) = 0;
};

class WrongPath {
  public:
    /** `window` is the most instructions that one path has. */
    WrongPath(const GuestRam &ram, unsigned window)
        : ram(ram), window(window), operations(ram), emulator(ram) {}

    /** The state is that just after `branch`, which really went to `realTarget`. */
    void run(CpuState state, std::uint64_t branch, std::uint64_t realTarget,
             std::uint64_t wrongTarget, const RegisterLabels &labels, Watcher &watcher);

    /** The addresses of the path's instructions so far. */
    [[nodiscard]] const std::vector<std::uint64_t> &trail() const { return pcs; }
    /** Of the instruction that is running, for Label::marked. */
    [[nodiscard]] std::uint16_t position() const { return pcs.size(); }

    const Operation &operationAt(std::uint64_t pc, std::uint64_t cr3) {
        return operations.at(pc, cr3);
    }

  private:
    struct Store {
        std::uint64_t address;
        unsigned size;
        Label label;
    };

    bool step(const CpuState &state, std::uint64_t pc, Watcher &watcher);
    [[nodiscard]] const Store *storeTo(std::uint64_t address, unsigned size) const;

    const GuestRam ram;
    const unsigned window;
    Operations operations;
    Emulator emulator;

    RegisterLabels registers;
    std::vector<Store> stores;
    std::vector<std::uint64_t> pcs;
};

} // namespace perspective::model
