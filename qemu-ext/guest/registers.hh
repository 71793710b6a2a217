// SPDX-License-Identifier: GPL-2.0-only
// The registers of whichever CPU QEMU is running, and which CPU that is.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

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

    /** What WRMSR is about to write. */
    [[nodiscard]] std::uint64_t msrValue() const {
        return read(Rdx) << 32 | std::uint32_t(read(Rax));
    }

    /** This tells the CPUs apart. Linux keeps it in one of the two GS bases. */
    [[nodiscard]] std::uint64_t perCpuArea() const {
        constexpr std::uint64_t KernelHalf = 0xffff800000000000;
        const std::uint64_t base = read(GsBase);
        return base >= KernelHalf ? base : read(OtherGsBase);
    }

  private:
    static constexpr std::array<const char *, 19> Names{
        "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi",     "rdi",       "r8", "r9",
        "r10", "r11", "r12", "r13", "r14", "r15", "gs_base", "k_gs_base", "cr3"};

    std::array<qemu_plugin_register *, Names.size()> handles{};
};

} // namespace perspective::model
