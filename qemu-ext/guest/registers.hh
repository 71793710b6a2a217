// SPDX-License-Identifier: GPL-2.0-only
// The registers of whichever CPU QEMU is running, and which CPU that is.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include <glib.h>
extern "C" {
#include <qemu-plugin.h>
}

#include "qemu-ext/guest/cpu_state.hh"

namespace perspective::model {

class GuestRegisters {
  public:
    enum Number : std::uint8_t {
        Rax = 0,
        Rcx = 1,
        Rdx = 2,
        Rdi = 7,
        GsBase = 16,
        OtherGsBase = 17,
        Cr3 = 18
    };

    /** Only while QEMU starts a CPU. */
    GuestRegisters() {
        g_autoptr(GArray) all = qemu_plugin_get_registers();
        for (unsigned i = 0; i < all->len; ++i) {
            const auto &found = g_array_index(all, qemu_plugin_reg_descriptor, i);
            for (std::size_t number = 0; number < Names.size(); ++number) {
                if (std::strcmp(found.name, Names[number]) == 0) {
                    handles[number] = found.handle;
                }
            }
        }
    }

    std::uint64_t read(unsigned number) const {
        static GByteArray *const bytes = g_byte_array_new();
        std::uint64_t value = 0;
        bytes->len = 0;
        qemu_plugin_read_register(handles[number], bytes);
        std::memcpy(&value, bytes->data, std::min<std::size_t>(bytes->len, sizeof(value)));
        return value;
    }

    [[nodiscard]] CpuState state() const {
        CpuState state{{}, read(GsBase), read(Cr3)};
        for (unsigned number = 0; number < state.general.size(); ++number) {
            state.general[number] = read(number);
        }
        return state;
    }

    /** Linux keeps each CPU's per-CPU area in one of its two GS bases. CPUs count from the first
     * seen. */
    std::optional<unsigned> runningCpu() {
        constexpr std::uint64_t KernelHalf = 0xffff800000000000, Image = 0xffffffff80000000;
        std::uint64_t area = read(GsBase);
        area = area >= KernelHalf ? area : read(OtherGsBase);
        if (area < KernelHalf || area >= Image) {
            return std::nullopt;
        }
        const unsigned index = std::find(areas.begin(), areas.end(), area) - areas.begin();
        if (index == areas.size()) {
            areas.push_back(area);
        }
        return index;
    }

  private:
    static constexpr std::array<const char *, 19> Names{
        "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi",     "rdi",       "r8", "r9",
        "r10", "r11", "r12", "r13", "r14", "r15", "gs_base", "k_gs_base", "cr3"};

    std::array<qemu_plugin_register *, Names.size()> handles{};
    std::vector<std::uint64_t> areas;
};

} // namespace perspective::model
