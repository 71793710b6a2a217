// SPDX-License-Identifier: BSD-3-Clause
// The parameters and counters that are a policy's own. It declares them in its constructor, and
// configuration files, both engines and the results learn of them from here.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace perspective {

using ParameterValues = std::map<std::string, std::int64_t>;

class Declarations {
  public:
    struct Range {
        std::int64_t least = 0;
        std::int64_t most = INT32_MAX;
    };

    struct Parameter {
        std::string name;
        std::int64_t value;
        Range range;
        std::string description;
    };

    struct Counter {
        std::string name; // as the results have it
        std::uint64_t value;
        std::string description;
    };

    /** What the results put before a declared name, to keep it apart from everyone else's. */
    static constexpr const char *Prefix = "policy_";

    explicit Declarations(ParameterValues given = {}) : given(std::move(given)) {}

    /**
     * Gives the value that the experiment chose, or else `usual`. A name has lower-case letters,
     * digits and underscores. Throws std::invalid_argument for a bad name or value.
     */
    std::int64_t parameter(const std::string &name, std::int64_t usual, Range range,
                           const std::string &description);
    /** Starts at 0. The reference lives as long as the policy. */
    std::uint64_t &counter(const std::string &name, const std::string &description);

    /** Throws std::invalid_argument if a value was given for a parameter that nobody declared. */
    void requireAllUsed() const;

    [[nodiscard]] const std::vector<Parameter> &parameters() const { return declaredParameters; }
    std::deque<Counter> &counters() { return declaredCounters; }

  private:
    void claim(const std::string &name);

    const ParameterValues given;
    std::vector<std::string> names;
    std::vector<Parameter> declaredParameters;
    std::deque<Counter> declaredCounters;
};

} // namespace perspective
