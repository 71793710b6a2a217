// SPDX-License-Identifier: BSD-3-Clause
#include "hw/scheme.hh"

#include <dlfcn.h>

#include <stdexcept>
#include <utility>

namespace perspective {
namespace {

Registry &registry() {
    static Registry schemes;
    return schemes;
}

} // namespace

/** All that a library of policies exports. Each has its own copy of this file. */
extern "C" [[gnu::visibility("default")]] const Registry *perspectivePolicies() {
    return &registry();
}

bool registerScheme(const std::string &name, Registration registration) {
    if (!registry().emplace(name, std::move(registration)).second) {
        throw std::logic_error("two policies are named '" + name + "'");
    }
    return true;
}

const Registry &registeredSchemes(const std::string &library) {
    if (library.empty()) {
        return registry();
    }
    // It stays loaded, since its policies last until the simulator ends.
    void *loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    void *entry = loaded != nullptr ? dlsym(loaded, "perspectivePolicies") : nullptr;
    if (entry == nullptr) {
        throw std::invalid_argument(std::string("cannot load the policy: ") + dlerror());
    }
    return *reinterpret_cast<decltype(&perspectivePolicies)>(entry)();
}

} // namespace perspective
