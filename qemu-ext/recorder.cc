// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/recorder.hh"

#include <algorithm>
#include <fstream>
#include <stdexcept>
#include <sys/resource.h>

#include <nlohmann/json.hpp>

namespace perspective::model {

Recorder::Recorder(const Spec &spec, Simulation &simulation)
    : spec(spec), simulation(simulation), regions(spec.defences.size()), started(std::clock()) {}

void Recorder::begin(std::uint64_t id) {
    for (unsigned scheme = 0; scheme < regions.size(); ++scheme) {
        regions[scheme][id].atBegin = simulation.read(scheme);
    }
}

void Recorder::end(std::uint64_t id) {
    for (unsigned scheme = 0; scheme < regions.size(); ++scheme) {
        Region &region = regions[scheme][id];
        if (region.atBegin.clocks.empty()) {
            throw std::runtime_error("the guest ended region " + std::to_string(id) +
                                     ", which had not begun");
        }
        const Reading now = simulation.read(scheme);
        // QEMU's CPUs take turns, so idle time means nothing. The busiest core sets the pace.
        Cycle cycles = 0;
        for (std::size_t core = 0; core < now.clocks.size(); ++core) {
            cycles = std::max(cycles, now.clocks[core] - region.atBegin.clocks[core]);
        }
        region.samples.push_back(cycles);
        for (const auto &[name, count] : now.counters) {
            region.counters[name] += count - region.atBegin.counters[name];
        }
        region.atBegin = {};
    }
    ++samples;
}

void Recorder::reportProgress() const {
    std::ofstream(spec.progressFile)
        << simulation.instructions() / 1000000 << "M instructions, " << samples << " samples";
}

void Recorder::write() {
    const double seconds = double(std::clock() - started) / CLOCKS_PER_SEC;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    nlohmann::json measurements = nlohmann::json::array();
    for (unsigned scheme = 0; scheme < regions.size(); ++scheme) {
        const Settings &settings = spec.defences[scheme].settings;
        const auto [clocks, counters] = simulation.read(scheme);
        nlohmann::json measurement{
            {"regions", nlohmann::json::object()},
            {"hardware",
             {{"isv_entry_bits", settings.isvEntryBits()},
              {"dsv_entry_bits", settings.dsvEntryBits()}}},
            {"cycles", *std::max_element(clocks.begin(), clocks.end())},
            {"instructions", simulation.instructions()},
            {"counters", counters},
            {"host_seconds", seconds},
            {"host_megabytes", usage.ru_maxrss / 1024},
        };
        for (const auto &[id, region] : regions[scheme]) {
            measurement["regions"][std::to_string(id)] = {{"samples", region.samples},
                                                          {"counters", region.counters}};
        }
        measurements.push_back(measurement);
    }
    std::ofstream file(spec.outputFile);
    if (!(file << measurements << std::flush)) {
        throw std::runtime_error("cannot write " + spec.outputFile);
    }
}

} // namespace perspective::model
