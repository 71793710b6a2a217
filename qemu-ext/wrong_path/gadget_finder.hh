// SPDX-License-Identifier: BSD-3-Clause
// Watches wrong paths for what Kasper calls gadgets. A secret is what a load reads at an address
// that the user controls.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "qemu-ext/wrong_path/aimer.hh"
#include "qemu-ext/wrong_path/code_set.hh"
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
    unsigned bits = 0;    // of the load's address, that the user controls
    bool confirmed = false;
    std::vector<std::uint64_t> path;

    [[nodiscard]] auto rank() const {
        return std::tuple(bits, confirmed, steered, -std::int64_t(path.size()));
    }
};

class GadgetFinder : Watcher {
  public:
    /** A path ends at a load outside `view`. Without an aimer, no witness has any bits. */
    GadgetFinder(WrongPath &path, ControlledMemory &memory, const CodeSet &view, Aimer *aimer)
        : path(path), memory(memory), view(view), aimer(aimer) {}

    void force(const Misprediction &from, const RegisterLabels &labels, const FreeBits &free) {
        steered = labels.flags.controlled;
        sightings.clear();
        path.run(from.state, from.branch, from.realTarget, from.wrongTarget, labels, *this);
        if (!sightings.empty()) {
            keepSightings(from, free);
        }
    }

    /** Each with its best witness. */
    std::map<Gadget, Witness> found;

  private:
    struct Sighting {
        Gadget gadget;
        unsigned load; // its position on the path, as in Label::marked
        unsigned length;
    };

    std::optional<Label> access(const TransientAccess &access) override {
        if (access.operand.loads && !view.has(access.pc)) {
            return std::nullopt;
        }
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

    /** Aiming takes many runs, so only a sighting that is closer than all before it counts. */
    void report(Channel channel, Label secret) {
        const auto &trail = path.trail();
        const Gadget gadget{channel, trail[secret.marked - 1], trail.back()};
        const Closeness closeness{steered, -std::int64_t(trail.size())};
        const auto [entry, isNew] = closest.try_emplace(gadget, closeness);
        if (isNew || closeness > entry->second) {
            entry->second = closeness;
            sightings.push_back({gadget, secret.marked, unsigned(trail.size())});
        }
    }

    void keepSightings(const Misprediction &from, const FreeBits &free) {
        const std::vector<std::uint64_t> trail = path.trail(); // which aiming overwrites
        std::map<unsigned, Aim> aims;
        for (const auto &[gadget, load, length] : sightings) {
            const auto [entry, isNew] = aims.try_emplace(load);
            Aim &aim = entry->second;
            if (isNew && aimer != nullptr) {
                const unsigned earlier = std::count(&trail[0], &trail[load - 1], gadget.load);
                aim = aimer->examine(from, free, gadget.load, earlier);
            }
            const bool confirmed = gadget.channel == Channel::Mds
                                       ? !aim.leaksAt.empty()
                                       : aim.leaksAt.count(gadget.transmitter) != 0;
            const Witness witness{
                from.branch, steered, aim.bits, confirmed, {trail.begin(), trail.begin() + length}};
            Witness &best = found.try_emplace(gadget, witness).first->second;
            best = witness.rank() > best.rank() ? witness : best;
        }
    }

    using Closeness = std::pair<bool, std::int64_t>; // steered, and then short

    WrongPath &path;
    ControlledMemory &memory;
    const CodeSet &view;
    Aimer *const aimer;
    std::map<Gadget, Closeness> closest;

    bool steered = false;
    std::vector<Sighting> sightings; // on the path that is running
};

} // namespace perspective::model
