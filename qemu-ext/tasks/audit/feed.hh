// SPDX-License-Identifier: BSD-3-Clause
// Passes programs from the host to the guest, and tells the host what each call of them reached.
// The guest stands still meanwhile, so the host's speed changes nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <vector>

#include <nlohmann/json.hpp>

#include "qemu-ext/tasks/spec.hh"
#include "workloads/syscall-programs/feed.h"

namespace perspective::model {

/** A Tally of perspective_sim/views/auditor/programs/feed.py. */
struct Tally {
    std::uint64_t news = 0; // functions and ways of branches in the view that nothing had reached
    std::uint64_t instructions = 0;
    std::uint64_t inside = 0; // those of them in the view
    int error = -1;           // its errno, once it has returned
};

class Feed {
  public:
    Feed(const Spec &spec, std::uint8_t *ram)
        : mailbox(ram + spec.mailbox), programs(spec.programPipe), tallies(spec.tallyPipe) {}

    /** That of the call which is running, or one that nobody reads. */
    Tally &tally() { return running < calls.size() ? calls[running] : betweenCalls; }

    void marker(bool begins, std::uint64_t id) {
        if (!begins) {
            tally().error = id;
            running = NoCall;
        } else if (id == FEED_NEXT) {
            report();
            fetch();
        } else if ((running = id - FEED_FIRST_CALL) < FEED_MOST_CALLS) {
            calls.resize(std::max(calls.size(), running + 1));
        }
    }

  private:
    static constexpr std::size_t NoCall = SIZE_MAX;

    void report() {
        auto line = nlohmann::json::array();
        for (const Tally &call : calls) {
            line.push_back({call.news, call.instructions, call.inside, call.error});
        }
        tallies << line << std::endl;
        calls.clear();
        running = NoCall;
    }

    void fetch() {
        std::uint64_t size = 0;
        programs.read(reinterpret_cast<char *>(&size), sizeof(size));
        if (!programs || size > FEED_MAILBOX_BYTES - sizeof(size) ||
            !programs.read(reinterpret_cast<char *>(mailbox + sizeof(size)), size)) {
            throw std::runtime_error("the host has sent no program");
        }
        std::memcpy(mailbox, &size, sizeof(size));
    }

    std::uint8_t *mailbox;
    std::ifstream programs;
    std::ofstream tallies;
    std::vector<Tally> calls;
    Tally betweenCalls;
    std::size_t running = NoCall;
};

} // namespace perspective::model
