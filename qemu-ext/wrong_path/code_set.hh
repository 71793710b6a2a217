// SPDX-License-Identifier: BSD-3-Clause
// Some of the kernel's code, such as the functions of a view.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace perspective::model {

class CodeSet {
  public:
    /** Of the end of each stretch, by its start. */
    explicit CodeSet(const std::map<std::uint64_t, std::uint64_t> &stretches)
        : first(stretches.empty() ? 0 : stretches.begin()->first) {
        for (const auto &[start, end] : stretches) {
            bytes.resize(start - first, false);
            bytes.resize(end - first, true);
        }
    }

    [[nodiscard]] bool has(std::uint64_t pc) const {
        return pc - first < bytes.size() && bytes[pc - first];
    }

  private:
    std::uint64_t first;
    std::vector<bool> bytes;
};

} // namespace perspective::model
