// SPDX-License-Identifier: BSD-3-Clause
#include "hw/scheme.hh"

#include <stdexcept>
#include <utility>

namespace perspective {
namespace {

std::map<std::string, Registration> &registry() {
    static std::map<std::string, Registration> schemes;
    return schemes;
}

} // namespace

bool registerScheme(const std::string &name, Registration registration) {
    if (!registry().emplace(name, std::move(registration)).second) {
        throw std::logic_error("two policies are named '" + name + "'");
    }
    return true;
}

const std::map<std::string, Registration> &registeredSchemes() { return registry(); }

} // namespace perspective
