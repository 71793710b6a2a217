// SPDX-License-Identifier: BSD-3-Clause
// Watches wrong paths for what Kasper calls gadgets. A secret is what a load reads at an address
// that the user controls.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "qemu-ext/wrong_path/wrong_path.hh"

namespace perspective::model {

enum class Channel : std::uint8_t {
    Mds,   // the load itself
    Cache, // the secret becomes an address
    Port,  // the secret decides a branch
};

struct Gadget {
    Channel channel;
    std::uint64_t load;
    std::uint64_t transmitter;

    bool operator<(const Gadget &other) const {
        return std::tie(channel, load, transmitter) <
               std::tie(other.channel, other.load, other.transmitter);
    }
};

struct Witness {
    std::uint64_t branch = 0;
    bool steered = false; // the user's data decides that branch
    std::vector<std::uint64_t> path;
};

class GadgetFinder : Watcher {
  public:
    GadgetFinder(WrongPath &path, ControlledMemory &memory) : path(path), memory(memory) {}

    void force(const CpuState &state, std::uint64_t branch, std::uint64_t realTarget,
               std::uint64_t wrongTarget, const RegisterLabels &labels) {
        forced = {branch, labels.flags.controlled, {}};
        path.run(state, branch, realTarget, wrongTarget, labels, *this);
    }

    /** Each with its best witness: a steered one, and then the shortest. */
    std::map<Gadget, Witness> found;

  private:
    std::optional<Label> access(const TransientAccess &access) override {
        const Label address = access.addressLabel;
        if (address.marked != 0) {
            report(Channel::Cache, address);
            return Label{false, false, address.marked};
        }
        // The kernel is meant to read the user's own memory where the user says.
        const bool usersOwn = access.mapped && isUserAddress(VirtAddr{access.address});
        if (address.controlled && access.operand.loads && !usersOwn) {
            const Label secret{false, false, path.position()};
            report(Channel::Mds, secret);
            return secret;
        }
        if (!access.mapped && !address.controlled) {
            return std::nullopt;
        }
        return access.stored.value_or(Label{memory.any(access.address, access.operand.size)});
    }

    bool markedBranch(std::uint64_t, Label label) override {
        report(Channel::Port, label);
        return true;
    }

    void report(Channel channel, Label secret) {
        const auto &trail = path.trail();
        const auto [entry, isNew] =
            found.try_emplace({channel, trail[secret.marked - 1], trail.back()});
        Witness &best = entry->second;
        if (isNew ||
            (forced.steered == best.steered ? trail.size() < best.path.size() : forced.steered)) {
            best = {forced.branch, forced.steered, trail};
        }
    }

    WrongPath &path;
    ControlledMemory &memory;
    Witness forced;
};

} // namespace perspective::model
