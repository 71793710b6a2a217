// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/unit.hh"

#include "base/cprintf.hh"
#include "base/trace.hh"
#include "debug/Perspective.hh"
#include "sim/serialize.hh"
#include "sim/sim_exit.hh"

namespace gem5
{

namespace
{

using perspective::Registers;
using perspective::SpeculationControl;

/** Bad values throw std::invalid_argument, which Python sees as ValueError. */
perspective::Settings
settingsFrom(const PerspectiveUnitParams &p)
{
    perspective::Settings settings;
    settings.scheme = p.scheme;
    settings.library = p.library;
    for (size_t i = 0; i < p.parameter_names.size(); ++i)
        settings.parameters[p.parameter_names[i]] = p.parameter_values.at(i);
    settings.threatModel = perspective::parseThreatModel(p.threat_model);
    settings.transmitters = perspective::parseTransmitters(p.transmitters);
    settings.scope = perspective::parseScope(p.scope);
    settings.isvCache = {p.isv_entries, p.isv_ways};
    settings.dsvCache = {p.dsv_entries, p.dsv_ways};
    settings.isvEntryReach = p.isv_entry_reach;
    settings.isvGranule = p.isv_granule;
    settings.dsvEntryPages = p.dsv_entry_pages;
    settings.refillSlots = p.refill_slots;
    settings.idealCaches = p.ideal_caches;
    return settings;
}

perspective::Mitigations
mitigationsFrom(const PerspectiveUnitParams &p)
{
    perspective::Mitigations mitigations;
    mitigations.taggedTlbs = p.tagged_tlbs;
    mitigations.enhancedIbrs = p.enhanced_ibrs;
    mitigations.cr3Cycles = p.cr3_cycles;
    mitigations.verwCycles = p.verw_cycles;
    mitigations.lfenceCycles = p.lfence_cycles;
    mitigations.ibpbCycles = p.ibpb_cycles;
    mitigations.specCtrlCycles = p.spec_ctrl_cycles;
    return mitigations;
}

} // anonymous namespace

std::vector<PerspectiveUnit *> PerspectiveUnit::allUnits;

PerspectiveUnit::PerspectiveUnit(const Params &p)
    : ClockedObject(p), port(*this, *p.system,
                             [this](unsigned slot, const uint8_t *data) {
                                 readDone(slot, data);
                             }),
      hardware(settingsFrom(p), port), costs(mitigationsFrom(p)),
      controls(costs), stats(this, hardware)
{
    allUnits.push_back(this);
}

void
PerspectiveUnit::writeRegister(uint32_t msr, uint64_t value)
{
    DPRINTF(Perspective, "MSR %#x = %#x\n", msr, value);
    if (SpeculationControl::exists(msr)) {
        const bool barrier = controls.write(msr, value);
        if (onControl)
            onControl(barrier);
        return;
    }
    hardware.views().writeRegister(msr, value);
    if (msr != MSR_PERSPECTIVE_INVALIDATE)
        return;
    for (PerspectiveUnit *unit : allUnits) {
        if (unit->params().system == params().system)
            unit->hardware.views().invalidate(value);
    }
}

void
PerspectiveUnit::preload(const std::vector<Addr> &addresses)
{
    toPreload.assign(addresses.begin(), addresses.end());
    continuePreload();
}

void
PerspectiveUnit::continuePreload()
{
    constexpr unsigned AtOnce = 16;
    for (; preloading < AtOnce && !toPreload.empty(); ++preloading) {
        port.startRead(PreloadSlot,
                       {perspective::PhysAddr{toPreload.front()}, 1});
        toPreload.pop_front();
    }
    if (preloading == 0)
        exitSimLoop("preloaded");
}

void
PerspectiveUnit::readDone(unsigned slot, const uint8_t *data)
{
    if (slot == PreloadSlot) {
        --preloading;
        continuePreload();
        return;
    }
    hardware.views().readDone(slot, data);
    if (drainState() == DrainState::Draining && !hardware.views().refilling())
        signalDrainDone();
}

std::map<std::string, uint64_t>
PerspectiveUnit::counters()
{
    std::map<std::string, uint64_t> values = account.counters();
    for (const auto &counter : hardware.allCounters())
        values[counter.name] = counter.value;
    return values;
}

std::string
PerspectiveUnit::cacheContents() const
{
    std::string text;
    const auto add = [&](const char *name, const auto &cache) {
        cache.forEach([&](const auto &block, const perspective::Bits &bits) {
            text += csprintf("%s view %u block %#x bits ", name,
                             static_cast<unsigned>(block.view), block.number);
            for (const unsigned byte : bits)
                text += csprintf("%02x", byte);
            text += '\n';
        });
    };
    add("ISV", hardware.views().isvCache());
    add("DSV", hardware.views().dsvCache());
    return text;
}

Port &
PerspectiveUnit::getPort(const std::string &if_name, PortID idx)
{
    return if_name == "port" ? port : ClockedObject::getPort(if_name, idx);
}

DrainState
PerspectiveUnit::drain()
{
    return hardware.views().refilling() ? DrainState::Draining
                                        : DrainState::Drained;
}

void
PerspectiveUnit::serialize(CheckpointOut &cp) const
{
    ClockedObject::serialize(cp);
    std::vector<uint64_t> registers;
    for (uint32_t i = 0; i < Registers::Count; ++i) {
        registers.push_back(
            hardware.views().registers().read(Registers::First + i));
    }
    SERIALIZE_CONTAINER(registers);
    paramOut(cp, "spec_ctrl", controls.specCtrl());
}

void
PerspectiveUnit::unserialize(CheckpointIn &cp)
{
    ClockedObject::unserialize(cp);
    std::vector<uint64_t> registers;
    UNSERIALIZE_CONTAINER(registers);
    fatal_if(registers.size() != Registers::Count,
             "%s: the checkpoint has another version's registers", name());
    for (uint32_t i = 0; i < Registers::Count; ++i)
        hardware.views().writeRegister(Registers::First + i, registers[i]);
    uint64_t spec_ctrl = 0;
    UNSERIALIZE_OPT_SCALAR(spec_ctrl);
    controls.write(SpeculationControl::SpecCtrl, spec_ctrl);
    hardware.resetCounters();
}

} // namespace gem5
