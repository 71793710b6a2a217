// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/tasks/attribution/data_namer.hh"

namespace perspective::model {
namespace {

constexpr std::size_t LongestName = 64;

} // namespace

std::uint64_t DataNamer::window(unsigned index) const {
    return registers.read(MSR_PERSPECTIVE_WINDOW(index));
}

/** The cache's name, without the view id of a clone. Empty if the frame is no slab. */
std::string DataNamer::slabAt(std::uint64_t frame) const {
    std::uint64_t page = window(WINDOW_VMEMMAP) + frame * layout.at("page_bytes");
    if (const std::uint64_t head = read(page + layout.at("page_head")); (head & 1) != 0) {
        page = head - 1;
    }
    std::string name;
    if ((read(page) >> layout.at("page_slab_bit") & 1) != 0) {
        std::uint64_t letter = read(read(page + layout.at("page_cache")) + layout.at("cache_name"));
        for (char c = 0;
             name.size() < LongestName && (c = read<char>(letter++)) > ' ' && c != '@';) {
            name += c;
        }
    }
    return name;
}

Data DataNamer::name(std::uint64_t address) const {
    const auto inside = [&](perspective_window which) {
        return (address - window(which)) >> PERSPECTIVE_WINDOW_SHIFT == 0;
    };
    const auto physical = ram.translate(cr3, address);
    if (isUserAddress(VirtAddr{address})) {
        return {"other", 0, "user memory", true};
    }
    if (!physical || window(WINDOW_DIRECT) == 0) { // Perspective is off, and has named no window
        return {"other", 0, "kernel memory"};
    }
    if (inside(WINDOW_IMAGE)) {
        return {"global", address, ""};
    }
    if (inside(WINDOW_VMEMMAP)) {
        return {"other", 0, "struct page"};
    }
    const std::uint64_t areas = layout.at("per_cpu_offsets");
    const std::uint64_t areaBytes = read(areas + sizeof(areas)) - read(areas);
    const std::uint64_t offset = window(WINDOW_DIRECT) + *physical - read(areas);
    if (offset < cores * areaBytes && offset % areaBytes < layout.at("per_cpu_bytes")) {
        return {"per-cpu", offset % areaBytes, ""};
    }
    if (offset < cores * areaBytes || inside(WINDOW_PERCPU)) {
        return {"other", 0, "dynamic per-CPU data"};
    }
    const std::uint64_t frame = *physical >> PageShift;
    const bool owned =
        read<std::uint16_t>(read(layout.at("owners")) + frame * sizeof(std::uint16_t)) != 0;
    if (const std::string cache = slabAt(frame); !cache.empty()) {
        return {"slab", 0, cache, owned};
    }
    return {"other", 0, inside(WINDOW_VMALLOC) ? "stacks and vmalloc areas" : "whole pages", owned};
}

} // namespace perspective::model
