// SPDX-License-Identifier: BSD-3-Clause
// Every transmitter waits for its visibility point.
#include "hw/scheme.hh"

namespace perspective {
namespace {

class Fence : public Scheme {
  public:
    [[nodiscard]] Decision decide(const Transmitter & /*transmitter*/,
                                  ViewUnit & /*views*/) const override {
        return {&Counters::holdsFence, {}};
    }
};

const bool registered = registerScheme<Fence>("fence");

} // namespace
} // namespace perspective
