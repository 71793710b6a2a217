// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/tasks/spec.hh"

#include <fstream>

#include <nlohmann/json.hpp>

namespace perspective::model {
namespace {

using nlohmann::json;

CacheShape cacheFrom(const json &cache) {
    return {cache.at("size_kb"), cache.at("ways"), cache.at("latency_cycles")};
}

Mitigations mitigationsFrom(const json &section, const json &hardware) {
    Mitigations mitigations;
    mitigations.taggedTlbs = section.at("tagged_tlbs");
    mitigations.enhancedIbrs = hardware.at("enhanced_ibrs");
    mitigations.cr3Cycles = section.at("cr3_cycles");
    mitigations.verwCycles = section.at("verw_cycles");
    mitigations.lfenceCycles = section.at("lfence_cycles");
    mitigations.ibpbCycles = section.at("ibpb_cycles");
    mitigations.specCtrlCycles = section.at("spec_ctrl_cycles");
    return mitigations;
}

Machine machineFrom(const json &file) {
    const json &core = file.at("core");
    const json &memory = file.at("memory");
    Machine machine;
    machine.cores = core.at("count");
    machine.width = core.at("width");
    machine.robEntries = core.at("rob_entries");
    machine.iqEntries = core.at("iq_entries");
    machine.lqEntries = core.at("lq_entries");
    machine.sqEntries = core.at("sq_entries");
    machine.btbEntries = core.at("btb_entries");
    machine.rasEntries = core.at("ras_entries");
    machine.tlbEntries = core.at("tlb_entries");
    machine.storeSetEntries = core.at("store_set_entries");
    machine.l1i = cacheFrom(file.at("l1i"));
    machine.l1d = cacheFrom(file.at("l1d"));
    machine.l2 = cacheFrom(file.at("l2"));
    machine.dramCycles =
        memory.at("latency_ns").get<double>() * core.at("clock_mhz").get<double>() / 1000;
    machine.prefetch = memory.at("prefetch");
    machine.mitigations = mitigationsFrom(file.at("mitigations"), file.at("hardware"));
    return machine;
}

Defence defenceFrom(const json &hardware) {
    Defence defence;
    Settings &settings = defence.settings;
    settings.scheme = hardware.at("policy");
    settings.library = hardware.at("library");
    settings.parameters = hardware.at("parameters");
    settings.threatModel = parseThreatModel(hardware.at("threat_model"));
    settings.transmitters = parseTransmitters(hardware.at("transmitters"));
    settings.scope = parseScope(hardware.at("scope"));
    settings.isvCache = {hardware.at("isv_entries"), hardware.at("isv_ways")};
    settings.dsvCache = {hardware.at("dsv_entries"), hardware.at("dsv_ways")};
    settings.isvEntryReach = hardware.at("isv_entry_reach");
    settings.isvGranule = hardware.at("isv_granule");
    settings.dsvEntryPages = hardware.at("dsv_entry_pages");
    settings.refillSlots = hardware.at("refill_slots");
    settings.idealCaches = hardware.at("ideal_caches");
    defence.invalidateCycles = hardware.at("invalidate_cycles");
    return defence;
}

} // namespace

Spec readSpec(const std::string &path) {
    const json file = json::parse(std::ifstream(path));
    Spec spec;
    spec.machine = machineFrom(file.at("machine"));
    spec.ramFile = file.at("ram");
    spec.outputFile = file.at("output");
    spec.progressFile = file.at("progress");
    spec.task = file.at("task");
    spec.branches = file.value("branches", spec.branches);
    spec.text = file.value("text", spec.text);
    spec.aims = file.value("aims", spec.aims);
    spec.programPipe = file.value("program_pipe", spec.programPipe);
    spec.tallyPipe = file.value("tally_pipe", spec.tallyPipe);
    spec.mailbox = file.value("mailbox", spec.mailbox);
    spec.sampled = file.value("sampled", spec.sampled);
    spec.modelsClock = file.value("models_clock", spec.modelsClock);
    spec.anyView = file.value("any_view", spec.anyView);
    spec.layout = file.value("layout", spec.layout);
    for (const json &hardware : file.at("schemes")) {
        spec.defences.push_back(defenceFrom(hardware));
    }
    for (const json &cpu : file.at("cpus")) {
        spec.cpus.push_back({cpu.at("area"), cpu.at("cr3"), cpu.at("msrs")});
    }
    return spec;
}

} // namespace perspective::model
