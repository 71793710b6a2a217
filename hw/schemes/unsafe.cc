// SPDX-License-Identifier: BSD-3-Clause
// Nothing waits. `bookkeeping` is this same hardware, under a kernel that keeps up the views.
#include "hw/scheme.hh"

namespace perspective {
namespace {

class Unsafe : public Scheme {
  public:
    [[nodiscard]] bool everHolds() const override { return false; }

    [[nodiscard]] Decision decide(const Transmitter & /*transmitter*/,
                                  ViewUnit & /*views*/) const override {
        return {};
    }
};

const bool registered = registerScheme<Unsafe>("unsafe") && registerScheme<Unsafe>("bookkeeping");

} // namespace
} // namespace perspective
