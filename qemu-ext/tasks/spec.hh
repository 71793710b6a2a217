// SPDX-License-Identifier: BSD-3-Clause
// What the host asks of the plugin: the JSON file that perspective_sim/engines/qemu/engine.py
// writes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "qemu-ext/guest/machine.hh"

namespace perspective::model {

struct Spec {
    Machine machine;
    std::vector<Defence> defences;
    std::string ramFile;
    std::string outputFile;
    std::string progressFile;
    std::string task;

    /** For `audit`: the end by the start, of each stretch of code whose branches it may force. */
    std::map<std::uint64_t, std::uint64_t> branches;
    /** For `observe`: the play, and where in memory the guest looks for it. */
    std::string mailbox;
    std::uint64_t mailboxAddress = 0;
    /** For `attribute`: addresses and offsets in the kernel, as data_namer.cc names them. */
    std::map<std::string, std::uint64_t> layout;
    /** For coverage: count the kernel's code outside a domain too. */
    bool anyView = false;
};

/** Throws a std::exception that says what is wrong with the file. */
Spec readSpec(const std::string &path);

} // namespace perspective::model
