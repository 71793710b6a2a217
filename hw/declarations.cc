// SPDX-License-Identifier: BSD-3-Clause
#include "hw/declarations.hh"

#include <algorithm>
#include <stdexcept>

namespace perspective {

void Declarations::claim(const std::string &name) {
    if (name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
        throw std::invalid_argument("the name '" + name + "' may have only a to z, 0 to 9 and _");
    }
    if (std::find(names.begin(), names.end(), name) != names.end()) {
        throw std::invalid_argument("the name '" + name + "' is declared twice");
    }
    names.push_back(name);
}

std::int64_t Declarations::parameter(const std::string &name, std::int64_t usual, Range range,
                                     const std::string &description) {
    claim(name);
    const auto chosen = given.find(name);
    const std::int64_t value = chosen == given.end() ? usual : chosen->second;
    if (value < range.least || value > range.most) {
        throw std::invalid_argument("the parameter " + name + " must be from " +
                                    std::to_string(range.least) + " to " +
                                    std::to_string(range.most) + ", not " + std::to_string(value));
    }
    declaredParameters.push_back({name, value, range, description});
    return value;
}

std::uint64_t &Declarations::counter(const std::string &name, const std::string &description) {
    claim(name);
    declaredCounters.push_back({Prefix + name, 0, description});
    return declaredCounters.back().value;
}

void Declarations::requireAllUsed() const {
    for (const auto &entry : given) {
        const auto isIt = [&](const Parameter &declared) { return declared.name == entry.first; };
        if (std::none_of(declaredParameters.begin(), declaredParameters.end(), isIt)) {
            throw std::invalid_argument("the policy has no parameter '" + entry.first + "'");
        }
    }
}

} // namespace perspective
