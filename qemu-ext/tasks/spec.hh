// SPDX-License-Identifier: BSD-3-Clause
// What the host asks of the plugin: the JSON file that perspective_sim/engines/qemu/engine.py
// writes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "qemu-ext/guest/machine.hh"

namespace perspective::model {

/** A CPU as the snapshot has it. */
struct CpuAtStart {
    std::uint64_t area; // Linux's per-CPU one
    std::uint64_t cr3;
    std::map<std::uint32_t, std::uint64_t> msrs;
};

struct Spec {
    Machine machine;
    std::vector<Defence> defences;
    std::vector<CpuAtStart> cpus;
    std::string ramFile;
    std::string outputFile;
    std::string progressFile;
    std::string task;

    /** For `audit`: the end by the start, of each stretch of code whose branches it may force. */
    std::map<std::uint64_t, std::uint64_t> branches;
    /** For `audit`: all of the kernel's code, and whether to rank and confirm what it finds. */
    std::pair<std::uint64_t, std::uint64_t> text;
    bool aims = false;
    /** For `audit`, if the host makes programs as the guest runs: see audit/feed.hh. */
    std::string programPipe;
    std::string tallyPipe;
    std::uint64_t mailbox = 0;
    /** For `time`: whether it may estimate a long run from parts of it. */
    bool sampled = false;
    /** For `time` with one scheme: whether the guest reads the model's time. */
    bool modelsClock = false;
    /** Addresses and offsets in the guest, as data_namer.cc or comparison.cc names them. */
    std::map<std::string, std::uint64_t> layout;
    /** For coverage: count the kernel's code outside a domain too. */
    bool anyView = false;
};

/** Throws a std::exception that says what is wrong with the file. */
Spec readSpec(const std::string &path);

} // namespace perspective::model
