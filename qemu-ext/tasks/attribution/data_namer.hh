// SPDX-License-Identifier: BSD-3-Clause
// What lies at a kernel address, read from the guest's own records. Only a profile may know this.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "hw/registers.hh"
#include "qemu-ext/guest/ram.hh"

namespace perspective::model {

struct Data {
    /** "global", "per-cpu", "slab" or "other" */
    std::string kind;
    std::uint64_t address = 0; // of a variable, as the symbol table has it
    std::string name;          // of anything else
    bool owned = false;

    bool operator<(const Data &other) const {
        return std::tie(kind, address, name, owned) <
               std::tie(other.kind, other.address, other.name, other.owned);
    }
};

class DataNamer {
  public:
    using Layout = std::map<std::string, std::uint64_t>;

    DataNamer(const GuestRam &ram, const Layout &layout, unsigned cores, std::uint64_t cr3,
              const Registers &registers)
        : ram(ram), layout(layout), cores(cores), cr3(cr3), registers(registers) {}

    [[nodiscard]] Data name(std::uint64_t address) const;

  private:
    /** 0 if it is not mapped. */
    template <class Word = std::uint64_t> [[nodiscard]] Word read(std::uint64_t address) const {
        Word word = 0;
        if (const auto physical = ram.translate(cr3, address)) {
            ram.read(*physical, &word, sizeof(word));
        }
        return word;
    }
    [[nodiscard]] std::uint64_t window(unsigned index) const;
    [[nodiscard]] std::string slabAt(std::uint64_t frame) const;

    const GuestRam &ram;
    const Layout &layout;
    const unsigned cores;
    const std::uint64_t cr3;
    const Registers &registers;
};

} // namespace perspective::model
