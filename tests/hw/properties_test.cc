// SPDX-License-Identifier: BSD-3-Clause
// Properties over random histories. RC_PARAMS sets the seed.
#include <algorithm>
#include <list>
#include <set>
#include <utility>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/hw/machine.hh"

namespace perspective::test {
namespace {

constexpr unsigned Steps = 300;

unsigned below(unsigned limit) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, limit));
}

/** Few enough addresses to hit, and more than the tiny caches hold. */
VirtAddr somePc() { return Text + 40ULL * below(8); }
VirtAddr somePage() { return DirectMap + Page * below(6); }

Settings tinyCaches() {
    Settings settings = settingsFor("perspective");
    settings.isvCache = settings.dsvCache = {4, 2};
    return settings;
}

RC_GTEST_PROP(Properties, ACacheIsALeastRecentlyUsedListForEachSet, ()) {
    ViewCache cache({4, 2}, false);
    std::array<std::list<Block>, 2> model;
    for (unsigned step = 0; step < Steps; ++step) {
        const Block block{static_cast<ViewId>(below(2)), below(6)};
        std::list<Block> &set = model.at(block.number % 2);
        const bool present = std::find(set.begin(), set.end(), block) != set.end();
        RC_ASSERT((cache.peek(block) != nullptr) == present);
        set.remove(block);
        if (below(4) == 0) {
            cache.invalidate({block, 1});
            continue;
        }
        if (!cache.touch(block)) {
            cache.fill(block, {1});
        }
        set.push_front(block);
        set.resize(std::min<std::size_t>(set.size(), 2));
    }
}

/** The tables, with what they grant kept beside them. */
struct Kernel {
    void change(bool code, unsigned view, VirtAddr address, bool inside) {
        (tables.*(code ? &Tables::setCode : &Tables::setPage))(view, address, inside);
        granted[{view, address.value}] = inside;
    }

    bool grants(unsigned view, VirtAddr address) { return granted[{view, address.value}]; }

    Tables tables;
    std::map<std::pair<unsigned, std::uint64_t>, bool> granted;
};

RC_GTEST_PROP(Properties, ACachedAnswerIsNeverStaleOnAnyCore, ()) {
    Kernel kernel;
    std::array<Core, 2> cores{Core(kernel.tables, tinyCaches()), Core(kernel.tables, tinyCaches())};
    for (unsigned step = 0; step < Steps; ++step) {
        Core &core = cores.at(below(2));
        const unsigned view = 1 + below(2);
        const unsigned action = below(8);
        if (action < 2) {
            const bool code = action == 0;
            const VirtAddr address = code ? somePc() : somePage();
            kernel.change(code, view, address, below(4) != 0);
            for (Core &each : cores) {
                each.guard.views().invalidate(code ? view | PERSPECTIVE_INV_ALL_ISV
                                                   : invalidatePages(view, address));
            }
        } else if (action < 6) {
            core.deliver();
        } else {
            core.switchTo(view);
            const Transmitter access = load(somePc(), somePage());
            const Decision decision = core.guard.decide(access);
            for (const Probe &probe : {decision.lookup.code, decision.lookup.pages[0]}) {
                RC_ASSERT(probe.answer == Answer::Miss ||
                          (probe.answer == Answer::Inside) == kernel.grants(view, probe.address));
            }
            RC_ASSERT(decision.mustWait() ||
                      (kernel.grants(view, access.pc) && kernel.grants(view, access.address)));
            core.guard.reachedVisibility(decision, 1);
        }
    }
}

RC_GTEST_PROP(Properties, SquashedInstructionsLeaveNoTrace, ()) {
    Tables tables;
    Core plain(tables, tinyCaches());
    Core misled(tables, tinyCaches());
    for (unsigned step = 0; step < Steps; ++step) {
        const Transmitter access = load(somePc(), somePage());
        if (below(2) == 0) {
            misled.guard.squashed(misled.guard.decide(access));
            RC_ASSERT(misled.deliverAll() == 0U);
        } else {
            plain.execute(access);
            misled.execute(access);
        }
        RC_ASSERT(plain.guard.views().isvCache() == misled.guard.views().isvCache());
        RC_ASSERT(plain.guard.views().dsvCache() == misled.guard.views().dsvCache());
    }
}

RC_GTEST_PROP(Properties, AWalkFindsExactlyTheGrantedPagesOfAnyWindow, ()) {
    Kernel kernel;
    kernel.change(true, 1, Text, true);
    std::vector<VirtAddr> pages;
    for (unsigned i = 0; i < 20; ++i) {
        pages.push_back(DirectMap + below(PERSPECTIVE_WINDOWS) * WindowSize +
                        below(WindowSize / Page) * Page);
        kernel.change(false, 1, pages.back(), true);
        pages.push_back(VirtAddr{pages.back().value ^ Page << below(27)});
    }
    Core core(kernel.tables, settingsFor("perspective"));
    for (const VirtAddr page : pages) {
        RC_ASSERT((core.whenWarm(load(Text, page)) == nullptr) == kernel.grants(1, page));
    }
}

} // namespace
} // namespace perspective::test
