// SPDX-License-Identifier: BSD-3-Clause
// usage: entry_bits ISV_ENTRIES ISV_WAYS ISV_ENTRY_REACH DSV_ENTRIES DSV_WAYS ISV_GRANULE
// DSV_ENTRY_PAGES Prints the bits of an ISV entry and of a DSV entry, as hw/ counts them.
#include <cstdio>
#include <string>

#include "hw/settings.hh"

int main(int /*count*/, char **words) {
    const auto next = [&] { return static_cast<unsigned>(std::stoul(*++words)); };
    perspective::Settings settings;
    settings.isvCache = {next(), next()};
    settings.isvEntryReach = next();
    settings.dsvCache = {next(), next()};
    settings.isvGranule = next();
    settings.dsvEntryPages = next();
    std::printf("%u %u\n", settings.isvEntryBits(), settings.dsvEntryBits());
}
