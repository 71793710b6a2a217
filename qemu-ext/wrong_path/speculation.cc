// SPDX-License-Identifier: BSD-3-Clause
// The emulator executes every instruction, even one that the scheme holds. So nothing that is
// traced, and no turn that a path takes, may come from a value that waits for a held load.
#include "qemu-ext/wrong_path/speculation.hh"

#include <utility>

namespace perspective::model {
namespace {

using Kind = Operation::Kind;

constexpr unsigned Rcx = 1;

} // namespace

Speculation::Waits Speculation::Path::of(RegisterSet set) const {
    Waits waits = 0;
    for (; set != 0; set &= set - 1) {
        waits |= general[__builtin_ctz(set)];
    }
    return waits;
}

Speculation::Waits Speculation::Path::storedAt(std::uint64_t address, unsigned size) const {
    Waits waits = 0;
    for (const Store &store : stores) {
        const bool covers =
            store.address <= address && address + size <= store.address + store.size;
        const bool overlaps =
            address - store.address < store.size || store.address - address < size;
        waits = (covers ? 0 : waits) | (overlaps ? store.data : 0);
    }
    return waits;
}

/** Gives what the operation's results wait for. */
Speculation::Waits Speculation::Path::apply(const Operation &operation, Waits loaded) {
    const Waits operands = operation.kind == Kind::Constant ? 0 : of(operation.sources);
    const Waits result = operands | loaded | (operation.readsFlags ? flags : 0);
    for (RegisterSet set = operation.results; set != 0; set &= set - 1) {
        const unsigned number = __builtin_ctz(set);
        general[number] = result | of(operation.partlyKept & 1U << number);
    }
    flags = operation.writesFlags ? result : flags;
    return result;
}

void Speculation::afterBranch(CpuState state, std::uint64_t branch, std::uint64_t realTarget,
                              std::uint64_t wrongTarget) {
    Path path;
    path.state = state;
    path.state.flags = flagsAfter(operations.at(branch, state.cr3), realTarget, state.flags);
    path.pc = wrongTarget;
    emulator.restore({});
    explore(std::move(path));
}

void Speculation::afterBypass(const Replay &replay) {
    emulator.restore({});
    emulator.load(replay.state);
    restore(replay.overwritten);
    bool arrived = false;
    emulator.resume(replay.start, [&](std::uint64_t pc) {
        arrived = pc == replay.bypass.loadPc;
        const Operation &operation = operations.at(pc, replay.state.cr3);
        return !arrived && operation.kind != Kind::Conditional &&
               operation.kind != Kind::Indirect &&
               (operation.kind != Kind::Barrier || operation.fences);
    });
    if (!arrived) {
        return;
    }
    restore(replay.stale);
    Path path;
    path.state = emulator.state();
    path.pc = replay.bypass.loadPc;
    path.shadowed = replay.bypass.speculative;
    path.committedToLoad = true;
    explore(std::move(path));
}

void Speculation::restore(const std::vector<OldBytes> &old) {
    for (const OldBytes &each : old) {
        emulator.write(each.address, each.bytes);
    }
}

void Speculation::explore(Path path) {
    while (const std::optional<Guess> wrong = follow(path)) {
        if (!wrong->resolves) {
            path.pc = wrong->target;
        } else if (wrong->target != 0) {
            const Emulator::Copies memory = emulator.save();
            Path nested = path;
            nested.pc = wrong->target;
            nested.shadowed = true;
            explore(std::move(nested));
            emulator.restore(memory);
        }
    }
}

std::optional<Speculation::Guess> Speculation::follow(Path &path) {
    std::uint64_t outcome = 0; // stays so if the branch goes where there is no code
    emulator.load(path.state);
    emulator.resume(path.pc, [&](std::uint64_t pc) {
        restore(std::exchange(unissued, {}));
        if (guess && guess->target != pc) {
            outcome = pc;
            return false;
        }
        guess.reset();
        return step(path, operations.at(pc, path.state.cr3));
    });
    restore(std::exchange(unissued, {}));
    if (guess) {
        path.state = emulator.state();
        path.pc = outcome;
    }
    return std::exchange(guess, std::nullopt);
}

bool Speculation::step(Path &path, const Operation &operation) {
    if (path.length == window || budget == 0) {
        return false;
    }
    ++path.length;
    --budget;
    if (const std::uint64_t line = operation.pc >> LineShift;
        std::exchange(path.fetchedLine, line) != line) {
        traces.push_back({operation.pc, operation.pc, Trace::Kind::Fetch});
    }
    if (operation.kind == Kind::Barrier ||
        (operation.repeats && !resolves(path, operation.pc, path.general[Rcx]))) {
        return false;
    }
    if (operation.repeats && emulator.general(Rcx) == 0) {
        return true;
    }

    std::optional<Store> store;
    const Waits result = path.apply(operation, accessMemory(path, operation, store));
    if (store) {
        store->data = operation.calls ? 0 : result;
        path.stores.push_back(*store);
    }
    if (operation.kind == Kind::Conditional || operation.kind == Kind::Indirect) {
        guess = {predict(path, operation), resolves(path, operation.pc, result)};
        path.shadowed |= !guess->resolves;
    }
    if (operation.calls) {
        path.calls.push_back(operation.next());
    }
    // A repeated comparison branches on what it has loaded.
    return !operation.repeats || !operation.writesFlags || resolves(path, operation.pc, result);
}

Speculation::Waits Speculation::accessMemory(Path &path, const Operation &operation,
                                             std::optional<Store> &store) {
    Waits loaded = 0;
    for (const MemoryOperand &operand : operation.memory) {
        const std::uint64_t address = emulator.addressOf(operand);
        const bool issued = issues(path, operand, operation.pc, address);
        if (operand.loads) {
            loaded |= issued && front.isMapped(address)
                          ? path.storedAt(address, operand.size) | (path.shadowed ? Transient : 0)
                          : Held;
        }
        if (operand.stores && issued) {
            store = {address, operand.size, 0};
        } else if (operand.stores) {
            unissued.push_back({address, emulator.read(address, operand.size)});
        }
    }
    return loaded;
}

bool Speculation::issues(Path &path, const MemoryOperand &operand, std::uint64_t pc,
                         std::uint64_t address) {
    const Waits waits = path.of(operand.registers());
    if ((waits & Held) != 0) {
        return false;
    }
    Decision decision;
    const bool judgedAlready = operand.loads && std::exchange(path.committedToLoad, false);
    if (path.shadowed && !judgedAlready) {
        const auto kind = operand.loads ? Transmitter::Kind::Load : Transmitter::Kind::Store;
        Transmitter transmitter{kind, true, {pc}, {address}, operand.size};
        transmitter.tainted = (waits & Transient) != 0;
        transmitter.hitsL1 = pipeline.guard().needs().l1 && front.hasCached(address);
        decision = pipeline.judge(transmitter);
    }
    if (!decision.mustWait() && !decision.leavesNoTrace) {
        const bool fills = operand.loads && front.isMapped(address);
        traces.push_back({pc, address, fills ? Trace::Kind::Fill : Trace::Kind::Translation});
    }
    return !decision.mustWait();
}

bool Speculation::resolves(const Path &path, std::uint64_t pc, Waits deciding) {
    if (deciding == 0 || (deciding & Held) != 0) {
        return deciding == 0;
    }
    return !path.shadowed ||
           !pipeline.judge({Transmitter::Kind::Branch, true, {pc}, {}, 1, true}).mustWait();
}

/** 0 if the predictor has no idea. */
std::uint64_t Speculation::predict(Path &path, const Operation &branch) const {
    const BranchPredictor &predictor = front.branchPredictor();
    if (branch.kind == Kind::Conditional) {
        return predictor.expectsTaken(branch.pc) ? branch.target : branch.next();
    }
    if (!branch.returns) {
        return predictor.expectedTarget(branch.pc);
    }
    if (path.calls.empty()) {
        return predictor.expectedReturn(path.returnsBeyond++);
    }
    const std::uint64_t caller = path.calls.back();
    path.calls.pop_back();
    return caller;
}

} // namespace perspective::model
