// SPDX-License-Identifier: BSD-3-Clause
#include "hw/scheme.hh"

#include <map>
#include <utility>

#include "hw/choose.hh"

namespace perspective {
namespace {

std::map<std::string, SchemeFactory> &registry() {
    static std::map<std::string, SchemeFactory> schemes;
    return schemes;
}

} // namespace

bool registerScheme(const std::string &name, SchemeFactory factory) {
    return registry().emplace(name, std::move(factory)).second;
}

std::unique_ptr<Scheme> makeScheme(const std::string &name) { return choose(name, registry())(); }

} // namespace perspective
