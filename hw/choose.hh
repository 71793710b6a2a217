// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <map>
#include <stdexcept>
#include <string>

namespace perspective {

/** The choice that `word` names. Throws std::invalid_argument, listing the names, if none. */
template <class Choice>
Choice choose(const std::string &word, const std::map<std::string, Choice> &choices) {
    std::string names;
    for (const auto &[name, choice] : choices) {
        if (name == word) {
            return choice;
        }
        names += " " + name;
    }
    throw std::invalid_argument("'" + word + "' is not one of:" + names);
}

} // namespace perspective
