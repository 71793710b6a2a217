// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/core/simulation.hh"

namespace perspective::model {

Simulation::Simulation(const Machine &machine, const std::vector<Defence> &defences,
                       GuestRam guestRam)
    : ram(guestRam), caches(machine) {
    for (unsigned index = 0; index < machine.cores; ++index) {
        Core &core = *cores.emplace_back(std::make_unique<Core>(machine, index, caches, ram));
        for (const Defence &defence : defences) {
            core.pipelines.push_back(std::make_unique<Pipeline>(machine, defence, ram));
        }
    }
}

void Simulation::drain(Core &core) {
    for (const auto &pipeline : core.pipelines) {
        pipeline->run(core.front.begin(), timing ? core.front.end() : core.front.begin());
    }
    core.front.clear();
}

void Simulation::drainAll() {
    for (const auto &core : cores) {
        drain(*core);
    }
}

void Simulation::executed(unsigned index, const CodeBlock &block,
                          const std::vector<Access> &accesses, CodeBlock *next) {
    Core &core = *cores[index];
    const auto [completed, successor, interrupted] =
        block.exitTo(next, accesses.empty() ? 0 : accesses.back().pc);

    const Access *access = accesses.data();
    const Access *const end = access + accesses.size();
    for (unsigned i = 0; i < completed; ++i) {
        if (core.front.nearlyFull()) {
            drain(core);
        }
        const Instruction &instruction = block.instructions[i];
        const Access *first = access;
        while (access != end && access->pc == instruction.pc) {
            ++access;
        }
        core.front.execute(instruction, successor, first, access);
    }
    if (interrupted) {
        core.front.interrupt();
    }
}

void Simulation::writeMsr(unsigned index, std::uint32_t msr, std::uint64_t value) {
    Core &writer = *cores[index];
    if (SpeculationControl::exists(msr)) {
        writer.front.writeControl(msr, value);
        drain(writer);
        for (const auto &pipeline : writer.pipelines) {
            pipeline->disableBypass(writer.front.speculationControl().disablesBypass());
        }
    }
    if (!Registers::exists(msr)) {
        return;
    }
    const bool invalidates = msr == MSR_PERSPECTIVE_INVALIDATE;
    if (invalidates && writer.front.end() != writer.front.begin()) {
        writer.front.end()[-1].events |= Step::Invalidates;
    }
    drainAll();
    for (std::size_t scheme = 0; scheme < writer.pipelines.size(); ++scheme) {
        writer.pipelines[scheme]->guard().views().writeRegister(msr, value);
        for (const auto &core : cores) {
            if (invalidates) {
                core->pipelines[scheme]->guard().views().invalidate(value);
            }
        }
    }
}

void Simulation::writeCr3(unsigned index, std::uint64_t value) {
    Core &core = *cores[index];
    drain(core);
    core.front.setPageTable(value);
    for (const auto &pipeline : core.pipelines) {
        pipeline->setPageTable(value);
    }
}

void Simulation::marker(unsigned index) {
    static const Uop atHead = [] {
        Uop uop;
        uop.order = Uop::AtHead;
        return uop;
    }();
    const Step step{&atHead};
    drainAll();
    for (const auto &pipeline : cores[index]->pipelines) {
        pipeline->run(&step, &step + 1);
    }
}

std::uint64_t Simulation::instructions() const {
    std::uint64_t total = 0;
    for (const auto &core : cores) {
        total += core->front.counters.instructions;
    }
    return total;
}

std::vector<Cycle> Simulation::clocks(unsigned scheme) {
    drainAll();
    std::vector<Cycle> busy;
    busy.reserve(cores.size());
    for (const auto &core : cores) {
        busy.push_back(core->pipelines[scheme]->now());
    }
    return busy;
}

Reading Simulation::read(unsigned scheme) {
    Reading reading{clocks(scheme),
                    {{"l1i_misses", caches.counters.l1iMisses},
                     {"l1d_misses", caches.counters.l1dMisses},
                     {"l2_misses", caches.counters.l2Misses},
                     {"l1d_writebacks", caches.counters.l1dWritebacks},
                     {"l2_writebacks", caches.counters.l2Writebacks}}};
    for (const auto &core : cores) {
        Pipeline &pipeline = *core->pipelines[scheme];
        pipeline.catchUp();
        const FrontCounters &front = core->front.counters;
        reading.counters["instructions"] += front.instructions;
        reading.counters["micro_ops"] += front.microOps;
        reading.counters["branch_mispredicts"] += front.mispredicts;
        reading.counters["itlb_misses"] += front.itlbMisses;
        reading.counters["dtlb_misses"] +=
            front.dtlbMisses + pipeline.repeatedWalks() + pipeline.missesOfRefills().dtlb;
        reading.counters["l1d_misses"] += pipeline.missesOfRefills().l1d;
        reading.counters["l2_misses"] += pipeline.missesOfRefills().l2;
        reading.counters["order_violations"] += pipeline.orderViolations();
        reading.counters["busy_cycles"] += pipeline.now();
        reading.counters["kernel_cycles"] += pipeline.kernelCycles();
        for (std::size_t part = 0; part < CpiStack::PartCount; ++part) {
            reading.counters[CpiStack::Names[part]] += pipeline.cpiStack().cycles[part];
        }
        for (const Guard::NamedCounter &counter : pipeline.guard().allCounters()) {
            reading.counters[counter.name] += counter.value;
        }
    }
    return reading;
}

} // namespace perspective::model
