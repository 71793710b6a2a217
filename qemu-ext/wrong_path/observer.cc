// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/wrong_path/observer.hh"

#include <utility>

namespace perspective::model {
namespace {

std::vector<Seen::Entry> entriesOf(const ViewCache &cache) {
    std::vector<Seen::Entry> entries;
    cache.forEach([&](const Block &block, const Bits &bits) {
        entries.emplace_back(block.view, block.number, bits);
    });
    return entries;
}

} // namespace

Observer::Observer(Simulation &simulation, const Machine &machine, unsigned schemes,
                   const GuestRam &ram, Emulator &emulator, std::function<CpuState()> cpu)
    : simulation(simulation), window(machine.robEntries), emulator(emulator), cpu(std::move(cpu)),
      operations(ram), history(ram), stretches(machine.cores), seen(schemes) {
    for (unsigned core = 0; core < machine.cores; ++core) {
        stretches[core].bypasses.resize(schemes);
        for (unsigned scheme = 0; scheme < schemes; ++scheme) {
            simulation.pipeline(core, scheme).onBypass = [this, core, scheme](const Bypass &made) {
                stretches[core].bypasses[scheme].push_back(made);
            };
        }
    }
}

Speculation Observer::speculation(unsigned core, unsigned scheme) {
    Pipeline &pipeline = simulation.pipeline(core, scheme);
    return {emulator, operations, simulation.frontEnd(core),
            pipeline, window,     seen[scheme].transient};
}

void Observer::executed(unsigned core, const CodeBlock &block, const std::vector<Access> &accesses,
                        CodeBlock *next) {
    for (const Access &access : accesses) {
        committed = (committed ^ access.pc ^ access.address << 1) * 0x100000001b3;
    }
    simulation.executed(core, block, accesses, next);
    Stretch &stretch = stretches[core];
    stretch.accesses.insert(stretch.accesses.end(), accesses.begin(), accesses.end());
    const Instruction &last = block.instructions.back();
    if (last.flow == Instruction::Flow::Next && next != nullptr && next->start() == last.next()) {
        return;
    }

    FrontEnd &front = simulation.frontEnd(core);
    history.note(stretch.accesses, front.pageTable());
    for (unsigned scheme = 0; scheme < seen.size(); ++scheme) {
        runBypasses(core, scheme);
    }
    stretch.accesses.clear();
    stretch.state.reset();
    const std::uint64_t guess = front.takeWrongGuess();
    if (next == nullptr || isUserAddress(VirtAddr{next->start()})) {
        return;
    }
    const CpuState state = cpu();
    stretch.state = state;
    stretch.start = next->start();
    for (unsigned scheme = 0; guess != 0 && scheme < seen.size(); ++scheme) {
        speculation(core, scheme).afterBranch(state, last.pc, next->start(), guess);
    }
}

void Observer::runBypasses(unsigned core, unsigned scheme) {
    Stretch &stretch = stretches[core];
    simulation.pipeline(core, scheme); // it catches up, and so finds them
    for (const Bypass &bypass : std::exchange(stretch.bypasses[scheme], {})) {
        if (!stretch.state) {
            return;
        }
        const CpuState &state = *stretch.state;
        const Replay replay{state, stretch.start, history.before(stretch.accesses, state.cr3),
                            bypass, history.before({bypass.store}, state.cr3)};
        if (!replay.stale.empty()) {
            speculation(core, scheme).afterBypass(replay);
        }
    }
}

std::vector<Seen> Observer::finish() {
    for (unsigned scheme = 0; scheme < seen.size(); ++scheme) {
        seen[scheme].committed = committed;
        seen[scheme].clocks = simulation.clocks(scheme);
        for (unsigned core = 0; core < stretches.size(); ++core) {
            Pipeline &pipeline = simulation.pipeline(core, scheme);
            pipeline.onBypass = nullptr;
            seen[scheme].viewCaches.push_back(entriesOf(pipeline.guard().views().isvCache()));
            seen[scheme].viewCaches.push_back(entriesOf(pipeline.guard().views().dsvCache()));
        }
    }
    return std::move(seen);
}

} // namespace perspective::model
