// SPDX-License-Identifier: BSD-3-Clause
// Every block that has been decoded. A server's path is too long for the host's caches, so each
// block also remembers where it led, and the host fetches that ahead of need.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "qemu-ext/decode/code_block.hh"

namespace perspective::model {

class alignas(64) StoredBlock {
  public:
    /** Call as the block starts. It is timed only when it has ended. */
    void prefetchAfter(StoredBlock &previous) {
        previous.follower = {this, code.instructions.data(), code.instructions.size()};
        __builtin_prefetch(follower.block);
        prefetch(follower.instructions, follower.count);
        for (const Instruction &instruction : code.instructions) {
            __builtin_prefetch(instruction.uops.data());
            __builtin_prefetch(&instruction.uops.back().results);
        }
    }

    CodeBlock code;

  private:
    /** With what it would take a cache miss to read from the block itself. */
    struct Follower {
        const StoredBlock *block = nullptr;
        const Instruction *instructions = nullptr;
        std::size_t count = 0;
    };

    static void prefetch(const Instruction *instructions, std::size_t count) {
        constexpr std::size_t HostLine = 64;
        const auto *bytes = reinterpret_cast<const char *>(instructions);
        for (std::size_t offset = 0; offset < count * sizeof(Instruction); offset += HostLine) {
            __builtin_prefetch(bytes + offset);
        }
    }

    Follower follower;
};

/** A block and its length in one word, so that skipping the block does not touch it. */
class BlockHandle {
  public:
    /** QEMU enters a REP instruction once for each iteration, so those do not count. */
    explicit BlockHandle(StoredBlock &block) : word(reinterpret_cast<std::uintptr_t>(&block)) {
        for (const Instruction &instruction : block.code.instructions) {
            word += instruction.flow == Instruction::Flow::Repeat ? 0 : 1ULL << AddressBits;
        }
    }
    explicit BlockHandle(void *data) : word(reinterpret_cast<std::uintptr_t>(data)) {}

    [[nodiscard]] void *data() const { return reinterpret_cast<void *>(word); }
    [[nodiscard]] unsigned instructions() const { return word >> AddressBits; }
    [[nodiscard]] StoredBlock &block() const {
        return *reinterpret_cast<StoredBlock *>(word % (1ULL << AddressBits));
    }

  private:
    static constexpr unsigned AddressBits = 48;
    std::uintptr_t word;
};

class BlockStore {
  public:
    /** The block of these instructions, each given as its bytes. It never moves. */
    StoredBlock &get(std::uint64_t start, const std::vector<std::string> &instructions) {
        std::string key(reinterpret_cast<const char *>(&start), sizeof(start));
        for (const std::string &bytes : instructions) {
            key += bytes;
        }
        const auto [entry, isNew] = blocks.try_emplace(key);
        if (isNew) {
            std::vector<Instruction> &decoded = entry->second.code.instructions;
            decoded.reserve(instructions.size());
            for (const std::string &bytes : instructions) {
                const auto *data = reinterpret_cast<const std::uint8_t *>(bytes.data());
                decoded.push_back(decode(start, data, bytes.size()));
                start += bytes.size();
            }
        }
        return entry->second;
    }

  private:
    /** By address and bytes, so that code that QEMU translates again takes no more memory. */
    std::unordered_map<std::string, StoredBlock> blocks;
};

} // namespace perspective::model
