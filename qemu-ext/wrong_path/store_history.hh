// SPDX-License-Identifier: BSD-3-Clause
// What memory held before the latest store to it. QEMU reports a store only once it is done, so
// that is known only for words to which an earlier store was seen.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <unordered_map>
#include <vector>

#include "qemu-ext/guest/access.hh"
#include "qemu-ext/guest/ram.hh"
#include "qemu-ext/wrong_path/speculation.hh"

namespace perspective::model {

class StoreHistory {
  public:
    explicit StoreHistory(const GuestRam &ram) : ram(ram) {}

    /** The guest has just made these accesses. Stores to one word among them count as one. */
    void note(const std::vector<Access> &accesses, std::uint64_t cr3) {
        ++batches;
        for (const Access &access : accesses) {
            forWordsOf(access, cr3, [&](std::uint64_t, std::uint64_t physical) {
                Word &word = words[physical];
                if (word.batch != batches) {
                    word.before = word.batch != 0 ? std::optional(word.now) : std::nullopt;
                    word.batch = batches;
                    ram.read(physical, &word.now, sizeof(word.now));
                }
            });
        }
    }

    /** The words that these accesses stored to, as far as they are known. */
    [[nodiscard]] std::vector<OldBytes> before(const std::vector<Access> &accesses,
                                               std::uint64_t cr3) const {
        std::vector<OldBytes> old;
        for (const Access &access : accesses) {
            forWordsOf(access, cr3, [&](std::uint64_t address, std::uint64_t physical) {
                const auto word = words.find(physical);
                if (const auto value = word == words.end() ? std::nullopt : word->second.before) {
                    old.push_back({address, std::vector<std::uint8_t>(WordBytes)});
                    std::memcpy(old.back().bytes.data(), &*value, WordBytes);
                }
            });
        }
        return old;
    }

  private:
    static constexpr std::uint64_t WordBytes = 8;

    struct Word {
        std::uint64_t now = 0;
        std::optional<std::uint64_t> before;
        std::uint64_t batch = 0; // of the latest store
    };

    template <class Visit>
    void forWordsOf(const Access &access, std::uint64_t cr3, Visit visit) const {
        const std::uint64_t first = access.address & -WordBytes;
        const std::uint64_t bytes = access.store ? access.address - first + access.size : 0;
        for (std::uint64_t offset = 0; offset < bytes; offset += WordBytes) {
            if (const auto physical = ram.translate(cr3, first + offset)) {
                visit(first + offset, *physical);
            }
        }
    }

    const GuestRam ram;
    std::unordered_map<std::uint64_t, Word> words; // by physical address
    std::uint64_t batches = 0;
};

} // namespace perspective::model
