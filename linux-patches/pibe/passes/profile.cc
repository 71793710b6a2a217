// SPDX-License-Identifier: BSD-3-Clause
#include "profile.hh"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>

#include "pass.hh"
#include "sites.hh"

namespace pibe {

using namespace llvm;

namespace {

using Words = SmallVector<StringRef, 4>;

Words wordsOf(StringRef line) {
    Words words;
    SplitString(line, words);
    return words;
}

Function *functionNamed(Module &module, StringRef name) {
    GlobalValue *value = module.getNamedValue(name);
    return value != nullptr ? dyn_cast<Function>(value->stripPointerCastsAndAliases()) : nullptr;
}

/** A line is COUNT and then `entry FUNCTION`, `direct SITE` or `indirect SITE FUNCTION`. */
bool addLine(const Words &words, Module &module, ArrayRef<CallInst *> sites, Profile &profile) {
    std::uint64_t whole = 0;
    if (words.size() < 3 || !to_integer(words[0], whole, 10) || whole == 0) {
        return false;
    }
    const auto count = static_cast<double>(whole);
    if (words[1] == "entry" && words.size() == 3) {
        profile.entries[functionNamed(module, words[2])] += count;
        return true;
    }
    std::size_t number = 0;
    if (!to_integer(words[2], number, 10) || number >= sites.size()) {
        return false;
    }
    CallInst *site = sites[number];
    if (words[1] == "direct" && words.size() == 3 && !site->isIndirectCall()) {
        profile.direct.push_back({site, calleeOf(*site), count});
        return true;
    }
    if (words[1] == "indirect" && words.size() == 4 && site->isIndirectCall()) {
        profile.indirect.push_back({site, functionNamed(module, words[3]), count});
        return true;
    }
    return false;
}

} // namespace

Profile readProfile(const std::string &path, Module &module) {
    const auto file = MemoryBuffer::getFile(path);
    if (!file) {
        lto::fail("pibe: cannot read " + path + ": " + file.getError().message());
    }
    StringRef text = (*file)->getBuffer();
    text.consume_front("\xef\xbb\xbf");
    SmallVector<StringRef> lines;
    text.split(lines, '\n');
    const Words first = wordsOf(lines.front());
    if (first.size() != 2 || first[0] != "build") {
        lto::fail("pibe: " + path + " is no profile: it does not start with its build");
    }
    if (const std::string ours = fingerprintOf(module); first[1] != ours) {
        lto::fail("pibe: " + path + " is the profile of another build: " + first[1] +
                  ", and this is " + ours);
    }
    const std::vector<CallInst *> sites = sitesOf(module);
    Profile profile;
    for (std::size_t index = 1; index < lines.size(); index++) {
        const Words words = wordsOf(lines[index]);
        if (!words.empty() && !addLine(words, module, sites, profile)) {
            lto::fail("pibe: " + path + ", line " + Twine(index + 1) +
                      ": this is no count of a function or a site");
        }
    }
    return profile;
}

double weightOf(const std::vector<Edge> &edges) {
    double weight = 0;
    for (const Edge &edge : edges) {
        weight += edge.count;
    }
    return weight;
}

std::vector<Edge> hottest(std::vector<Edge> edges, double budget) {
    stable_sort(edges, [](const Edge &a, const Edge &b) { return a.count > b.count; });
    double wanted = weightOf(edges) * budget / 100;
    std::size_t taken = 0;
    while (taken < edges.size() && wanted > 0) {
        wanted -= edges[taken++].count;
    }
    edges.resize(taken);
    return edges;
}

} // namespace pibe
