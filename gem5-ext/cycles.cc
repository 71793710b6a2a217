// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/cycles.hh"

#include <algorithm>

#include "cpu/o3/cpu.hh"
#include "cpu/o3/dyn_inst.hh"
#include "hw/address.hh"

namespace gem5
{

using perspective::CpiStack;

void
PerspectiveCycles::watch(o3::CPU &core)
{
    cpu = &core;
    probes.clear();
    inFlight.clear();
    lastCommitted.reset();
    busySince = cpu->curCycle();

    const auto listen = [this](const char *point, auto action) {
        probes.listen<o3::DynInstPtr>(*cpu, point, action);
    };
    listen("Fetch", [this](const o3::DynInstPtr &inst) {
        recordOf(inst).fetched = cpu->curCycle();
    });
    listen("Dispatch", [this](const o3::DynInstPtr &inst) {
        MicroOp &op = recordOf(inst);
        op.dispatched = cpu->curCycle();
        op.waitsFor = inst->isMemRef() ? CpiStack::Memory : CpiStack::Execute;
    });
    listen("Commit", [this](const o3::DynInstPtr &inst) { committed(inst); });
    probes.listen<bool>(*cpu, "Sleeping", [this](const bool &sleeping) {
        if (!sleeping)
            busySince = cpu->curCycle();
    });
}

void
PerspectiveCycles::held(const o3::DynInstPtr &inst)
{
    recordOf(inst).waitsFor = CpiStack::Held;
}

PerspectiveCycles::MicroOp &
PerspectiveCycles::recordOf(const o3::DynInstPtr &inst)
{
    if (!lastCommitted)
        lastCommitted = inst->seqNum - 1;
    const size_t index = inst->seqNum - *lastCommitted - 1;
    inFlight.resize(std::max(inFlight.size(), index + 1));
    return inFlight[index];
}

void
PerspectiveCycles::committed(const o3::DynInstPtr &inst)
{
    MicroOp op = recordOf(inst);
    // The numbers that it skips are those of squashed instructions.
    const size_t numbers = inst->seqNum - *lastCommitted;
    op.followsSquash = numbers > 1;
    inFlight.erase(inFlight.begin(), inFlight.begin() + numbers);

    const uint64_t now = cpu->curCycle();
    stack.add(busySince, now, op);
    if (!perspective::isUserAddress({inst->pcState().instAddr()}))
        kernelCycles += now - busySince;

    lastCommitted = inst->seqNum;
    busySince = now;
}

std::map<std::string, uint64_t>
PerspectiveCycles::counters() const
{
    std::map<std::string, uint64_t> values;
    if (!cpu)
        return values;
    values["kernel_cycles"] = kernelCycles;
    for (size_t part = 0; part < CpiStack::PartCount; ++part) {
        values[CpiStack::Names[part]] = stack.cycles[part];
        values["busy_cycles"] += stack.cycles[part];
    }
    return values;
}

} // namespace gem5
