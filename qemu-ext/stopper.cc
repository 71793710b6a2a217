// SPDX-License-Identifier: GPL-2.0-only
// A plugin of its own, that stops the guest at an exact point: -plugin libstopper.so,socket=FD
//
// The host sends a Stop, as a line of JSON. Once the guest is there, or at the end of its job, the
// plugin answers with what it has seen and waits for the next Stop. It waits between two blocks,
// and QEMU's next step is to take its big lock. So a pause that has begun by then takes effect
// before any further instruction.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <optional>
#include <poll.h>
#include <string>
#include <unistd.h>
#include <unordered_map>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "hw/mitigations.hh"
#include "hw/registers.hh"
#include "qemu-ext/guest/line_filter.hh"
#include "qemu-ext/guest/markers.hh"

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

namespace perspective::model {
namespace {

using nlohmann::json;

/** As in perspective_sim/engines/qemu/stopping.py, like the answer. */
struct Stop {
    std::uint64_t marker = 0;  // a control marker, or 0 for the point below
    std::uint64_t markers = 0; // after so many of the workload's own
    std::uint64_t instructions = 0;
};

struct Stopper {
    qemu_plugin_id_t id;
    std::FILE *host;
    std::optional<GuestRegisters> registers;
    Stop stop;
    std::optional<std::uint64_t> reached; // the marker, while it is stopping

    std::uint64_t instructions = 0;
    std::uint64_t atLastMarker = 0;
    json markers = json::array();
    std::map<std::string, std::map<std::string, std::uint64_t>> msrs; // by per-CPU area
    LineFilter filter;
    std::unordered_map<std::uint64_t, std::uint64_t> lastUse; // by the address of a line
};

Stopper *stopper;

void registerCallbacks(qemu_plugin_id_t id);

void receiveStop() {
    pollfd host{fileno(stopper->host), POLLIN, 0};
    ppoll(&host, 1, nullptr, nullptr); // QEMU's main thread runs meanwhile: see lockstep.cc
    std::array<char, 256> line{};
    if (std::fgets(line.data(), line.size(), stopper->host) == nullptr) {
        _exit(1);
    }
    const json stop = json::parse(line.data());
    stopper->stop = {stop.at("marker"), stop.at("markers"), stop.at("instructions")};
}

/** The oldest first. */
std::vector<std::uint64_t> linesUsed() {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> uses;
    for (const auto &[line, time] : stopper->lastUse) {
        uses.emplace_back(time, line);
    }
    std::sort(uses.begin(), uses.end());
    std::vector<std::uint64_t> lines(uses.size());
    std::transform(uses.begin(), uses.end(), lines.begin(), [](auto use) { return use.second; });
    return lines;
}

void onStopped(qemu_plugin_id_t id) {
    const json arrival{{"marker", *std::exchange(stopper->reached, std::nullopt)},
                       {"markers", stopper->markers},
                       {"registers", stopper->msrs},
                       {"lines", linesUsed()},
                       {"seconds", double(std::clock()) / CLOCKS_PER_SEC}};
    dprintf(fileno(stopper->host), "%s\n", arrival.dump().c_str());
    receiveStop();
    registerCallbacks(id);
}

/** A reset is the one way for a plugin to be called between blocks. */
void stopAfterBlock(std::uint64_t marker) {
    if (!std::exchange(stopper->reached, marker)) {
        qemu_plugin_reset(stopper->id, onStopped);
    }
}

void onBlock(unsigned /*untrustedCpu*/, void *count) {
    const Stop &stop = stopper->stop;
    stopper->instructions += reinterpret_cast<std::uintptr_t>(count);
    if (stopper->instructions - stopper->atLastMarker >= stop.instructions && stop.marker == 0 &&
        stopper->markers.size() >= stop.markers) {
        stopAfterBlock(0);
    }
}

void onAccess(unsigned /*untrustedCpu*/, qemu_plugin_meminfo_t info, std::uint64_t address,
              void *) {
    if (const auto line = stopper->filter.pass(info, address)) {
        stopper->lastUse[*line] = stopper->instructions;
    }
}

void onPossibleMarker(unsigned /*untrustedCpu*/, qemu_plugin_meminfo_t info, std::uint64_t address,
                      void *) {
    const auto marker = markerAt(info, address, *stopper->registers);
    if (marker && marker->id < MARKER_BOOTED) {
        stopper->markers.push_back({marker->begins, marker->id, stopper->instructions});
        stopper->atLastMarker = stopper->instructions;
    } else if (marker && (marker->id == stopper->stop.marker || marker->id == MARKER_DONE)) {
        stopAfterBlock(marker->id);
    }
}

/** QEMU itself forgets what is written to Perspective's registers, and to SPEC_CTRL. */
void onWriteMsr(unsigned /*untrustedCpu*/, void *) {
    const GuestRegisters &registers = *stopper->registers;
    const std::uint32_t msr = registers.read(GuestRegisters::Rcx);
    const bool isCommand = msr == MSR_PERSPECTIVE_INVALIDATE || msr == MSR_PERSPECTIVE_SELF_TEST;
    if ((Registers::exists(msr) && !isCommand) || msr == SpeculationControl::SpecCtrl) {
        stopper->msrs[std::to_string(registers.perCpuArea())][std::to_string(msr)] =
            registers.msrValue();
    }
}

/** QEMU enters these once for each iteration, so they are not counted. */
bool isRepeated(const std::string &bytes) {
    const auto opcode = static_cast<std::uint8_t>(bytes.back());
    return (bytes[0] & 0xfe) == 0xf2 && bytes.size() <= 3 && opcode >= 0xa4 && opcode <= 0xaf;
}

void onTranslate(qemu_plugin_id_t, qemu_plugin_tb *tb) {
    std::uintptr_t count = 0;
    for (std::size_t i = 0; i < qemu_plugin_tb_n_insns(tb); ++i) {
        qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(tb, i);
        const std::string bytes = bytesOf(instruction);
        count += isRepeated(bytes) ? 0 : 1;
        if (stopper->stop.marker == 0) {
            qemu_plugin_register_vcpu_mem_cb(instruction, onAccess, QEMU_PLUGIN_CB_NO_REGS,
                                             QEMU_PLUGIN_MEM_RW, nullptr);
        }
        if (bytes == "\x0f\x30") {
            qemu_plugin_register_vcpu_insn_exec_cb(instruction, onWriteMsr, QEMU_PLUGIN_CB_R_REGS,
                                                   nullptr);
        } else if (mayBeMarker(qemu_plugin_insn_vaddr(instruction), bytes)) {
            qemu_plugin_register_vcpu_mem_cb(instruction, onPossibleMarker, QEMU_PLUGIN_CB_R_REGS,
                                             QEMU_PLUGIN_MEM_R, nullptr);
        }
    }
    if (stopper->stop.marker != MARKER_BOOTED && stopper->stop.marker != MARKER_READY) {
        qemu_plugin_register_vcpu_tb_exec_cb(tb, onBlock, QEMU_PLUGIN_CB_NO_REGS,
                                             reinterpret_cast<void *>(count));
    }
}

void onCpuStart(qemu_plugin_id_t, unsigned) { stopper->registers.emplace(); }

void registerCallbacks(qemu_plugin_id_t id) {
    qemu_plugin_register_vcpu_init_cb(id, onCpuStart);
    qemu_plugin_register_vcpu_tb_trans_cb(id, onTranslate);
}

} // namespace
} // namespace perspective::model

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *, int argc,
                                           char **argv) {
    using namespace perspective::model;
    const std::string key = "socket=";
    if (argc != 1 || std::string(argv[0]).rfind(key, 0) != 0) {
        return 1;
    }
    stopper = new Stopper{};
    stopper->id = id;
    stopper->host = fdopen(std::stoi(argv[0] + key.size()), "r");
    receiveStop();
    registerCallbacks(id);
    return 0;
}
