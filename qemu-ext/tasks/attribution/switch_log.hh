// SPDX-License-Identifier: BSD-3-Clause
// In a kernel with restricted address spaces: which system calls of a container leave its space,
// and what makes them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "hw/abi.h"
#include "qemu-ext/tasks/attribution/data_namer.hh"

namespace perspective::model {

class SwitchLog {
  public:
    explicit SwitchLog(unsigned cores) : cores(cores) {}

    void writeMsr(unsigned core, std::uint32_t msr, std::uint64_t value) {
        if (msr == MSR_PERSPECTIVE_VIEW) {
            cores[core].view = value & PERSPECTIVE_VIEW_ID_MASK;
        }
    }

    void callBegan(unsigned core, std::uint32_t number, bool timed) {
        Core &self = cores[core];
        self.call.reset();
        self.switched = false;
        if (timed && self.view != PERSPECTIVE_EMPTY_VIEW) {
            self.call = {self.view, number};
            ++calls[*self.call].made;
        }
    }

    void wroteCr3(unsigned core) { cores[core].switched = true; }

    /** A call that switches on entry gives no reason. One that switches later does so at once. */
    void explained(unsigned core, unsigned cause, std::uint64_t pc, const Data &data) {
        if (const auto &call = cores[core].call) {
            ++switches[{*call, cause, pc, data}];
        }
    }

    void leftKernel(unsigned core) {
        const auto call = std::exchange(cores[core].call, std::nullopt);
        if (call && !cores[core].switched) {
            ++calls[*call].stayed;
        }
    }

    /** Two more fields of a Samples of perspective_sim/studies/profile/samples.py. */
    void addTo(nlohmann::json &all) const {
        all["system_calls"] = all["switches"] = nlohmann::json::array();
        for (const auto &[call, count] : calls) {
            all["system_calls"].push_back({call.first, call.second, count.made, count.stayed});
        }
        for (const auto &[place, times] : switches) {
            const auto &[call, cause, pc, data] = place;
            all["switches"].push_back(
                {call.first, call.second, cause, pc, data.kind, data.address, data.name, times});
        }
    }

  private:
    using Call = std::pair<std::uint64_t, std::uint32_t>; // the view's id and the call's number

    struct Core {
        std::uint64_t view = PERSPECTIVE_EMPTY_VIEW;
        std::optional<Call> call;
        bool switched = false;
    };
    struct Count {
        std::uint64_t made = 0;
        std::uint64_t stayed = 0;
    };

    std::vector<Core> cores;
    std::map<Call, Count> calls;
    std::map<std::tuple<Call, unsigned, std::uint64_t, Data>, std::uint64_t> switches;
};

} // namespace perspective::model
