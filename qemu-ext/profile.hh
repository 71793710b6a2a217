// SPDX-License-Identifier: BSD-3-Clause
// How often each kernel instruction ran under a container's view. It takes the timing model's place.
#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "hw/abi.h"
#include "qemu-ext/code_block.hh"

namespace perspective::model {

class Profile {
  public:
    explicit Profile(unsigned cores) : inDomain(cores) {}

    void writeMsr(unsigned core, std::uint64_t msr, std::uint64_t value) {
        if (msr == MSR_PERSPECTIVE_VIEW) {
            inDomain[core] = (value & PERSPECTIVE_VIEW_ID_MASK) != PERSPECTIVE_EMPTY_VIEW;
        }
    }

    /** A block that a fault cuts short counts whole. */
    void executed(unsigned core, const CodeBlock &block) {
        if (inDomain[core] && !isUserAddress(VirtAddr{block.start()})) {
            ++runs[&block];
        }
    }

    /** A line "ADDRESS COUNT" for each instruction, in decimal. */
    void write(const std::string &path) const {
        std::map<std::uint64_t, std::uint64_t> counts;
        for (const auto &[block, count] : runs) {
            for (const Instruction &instruction : block->instructions) {
                counts[instruction.pc] += count;
            }
        }
        std::ofstream file(path);
        for (const auto &[address, count] : counts) {
            file << address << ' ' << count << '\n';
        }
        if (!(file << std::flush)) {
            throw std::runtime_error("cannot write " + path);
        }
    }

  private:
    std::vector<bool> inDomain; // by core
    std::unordered_map<const CodeBlock *, std::uint64_t> runs;
};

} // namespace perspective::model
