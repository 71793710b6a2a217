// SPDX-License-Identifier: BSD-3-Clause
// A kernel transmitter issues early only if the caches place its code in the ISV and all of its
// pages in the DSV.
#include "hw/scheme.hh"

namespace perspective {
namespace {

/** Being outside a view is named before a miss, since a larger cache would not have helped. */
Cause causeOf(const ViewLookup &lookup) {
    const auto anyPage = [&](Answer answer) {
        return lookup.pages[0].answer == answer || lookup.pages[1].answer == answer;
    };
    if (lookup.view == EmptyView) {
        return &Counters::holdsNoView;
    }
    if (lookup.code.answer == Answer::Outside) {
        return &Counters::holdsIsvOutside;
    }
    if (anyPage(Answer::Outside)) {
        return &Counters::holdsDsvOutside;
    }
    if (lookup.code.answer == Answer::Miss) {
        return &Counters::holdsIsvMiss;
    }
    return anyPage(Answer::Miss) ? &Counters::holdsDsvMiss : nullptr;
}

class Perspective : public Scheme {
  public:
    [[nodiscard]] Decision decide(const Transmitter &transmitter, ViewUnit &views) const override {
        if (!transmitter.kernelMode) {
            return {};
        }
        const ViewLookup lookup = views.lookUp(transmitter);
        return {causeOf(lookup), lookup};
    }
};

const bool registered = registerScheme<Perspective>("perspective");

} // namespace
} // namespace perspective
