// SPDX-License-Identifier: BSD-3-Clause
// What the host asks of the plugin: the JSON file that perspective_sim/engines/qemu.py writes.
#pragma once

#include <string>
#include <vector>

#include "qemu-ext/machine.hh"

namespace perspective::model {

struct Spec {
    Machine machine;
    std::vector<Defence> defences;
    std::string ramFile;
    std::string outputFile;
    std::string progressFile;
    std::string profileFile; // if given, the run is profiled and not timed
};

/** Throws a std::exception that says what is wrong with the file. */
Spec readSpec(const std::string &path);

} // namespace perspective::model
