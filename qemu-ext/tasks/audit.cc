// SPDX-License-Identifier: BSD-3-Clause
// Follows what the user controls through the kernel, and forces its branches the other way.
#include <ctime>
#include <unordered_map>

#include <nlohmann/json.hpp>

#include "qemu-ext/tasks/task.hh"
#include "qemu-ext/wrong_path/gadget_finder.hh"

namespace perspective::model {
namespace {

constexpr unsigned StackPointer = 4;

/** A branch is forced the 1st, 2nd, 4th, 16th, 64th... time that it is in one situation. */
constexpr bool isDue(unsigned times) {
    return times == 2 || ((times & (times - 1)) == 0 && (times & 0x55555555) != 0);
}

class Audit : public Task {
  public:
    Audit(const Spec &spec, const Guest &guest)
        : spec(spec), guest(guest), inDomain(spec.machine.cores), cores(spec.machine.cores),
          path(guest.ram, spec.machine.robEntries), finder(path, memory) {}

    [[nodiscard]] bool wantsAccessesAt(std::uint64_t pc) const override {
        return !isUserAddress(VirtAddr{pc});
    }

    void writeMsr(unsigned core, std::uint32_t msr, std::uint64_t value) override {
        inDomain.writeMsr(core, msr, value);
    }

    void executed(unsigned core, const CodeBlock &block, const std::vector<Access> &accesses,
                  CodeBlock *next) override {
        RegisterLabels &labels = cores[core];
        if (isUserAddress(VirtAddr{block.start()})) {
            labels.general.fill({true});
            labels.general[StackPointer] = {};
            return;
        }
        const CodeBlock::Exit exit = block.exitTo(next, accesses.empty() ? 0 : accesses.back().pc);
        Known &known = learn(block);
        follow(labels, known, exit.completed, accesses);

        const Instruction &last = block.instructions.back();
        if (known.forceable && inDomain[core] && exit.successor) {
            const bool taken = *exit.successor != last.next();
            const unsigned tries = ++known.tries[situation(labels, taken)];
            if (isDue(tries)) {
                finder.force(guest.cpu(), last.pc, *exit.successor,
                             taken ? last.next() : last.target, labels);
                ++windows;
            }
        }
    }

    [[nodiscard]] std::string progress() const override {
        return std::to_string(windows) + " wrong paths, " + std::to_string(finder.found.size()) +
               " gadgets";
    }

    /** A Session of perspective_sim/views/auditor/session.py. */
    std::string done(unsigned) override {
        constexpr std::array Names{"mds", "cache", "port"};
        auto gadgets = nlohmann::json::array();
        for (const auto &[gadget, witness] : finder.found) {
            gadgets.push_back({{"kind", Names[static_cast<unsigned>(gadget.channel)]},
                               {"load", gadget.load},
                               {"branch", witness.branch},
                               {"steered", witness.steered},
                               {"path", witness.path}});
        }
        return nlohmann::json{{"gadgets", gadgets},
                              {"wrong_paths", windows},
                              {"instructions", instructions},
                              {"host_seconds", double(std::clock() - started) / CLOCKS_PER_SEC}}
            .dump();
    }

  private:
    struct Known {
        std::vector<const Operation *> operations;
        bool forceable = false;
        std::unordered_map<unsigned, unsigned> tries; // by situation
    };

    /** The way that a branch went, and which registers were the user's. */
    static unsigned situation(const RegisterLabels &labels, bool taken) {
        unsigned bits = taken ? 1 : 0;
        for (const Label label : labels.general) {
            bits = bits << 1 | (label.controlled ? 1 : 0);
        }
        return bits;
    }

    Known &learn(const CodeBlock &block) {
        const auto [entry, isNew] = blocks.try_emplace(&block);
        if (isNew) {
            const std::uint64_t cr3 = guest.cpu().cr3;
            for (const Instruction &instruction : block.instructions) {
                entry->second.operations.push_back(&path.operationAt(instruction.pc, cr3));
            }
            const Instruction &last = block.instructions.back();
            const auto after = spec.branches.upper_bound(last.pc);
            entry->second.forceable = last.flow == Instruction::Flow::Conditional &&
                                      after != spec.branches.begin() &&
                                      last.pc < std::prev(after)->second;
        }
        return entry->second;
    }

    void follow(RegisterLabels &labels, const Known &block, unsigned count,
                const std::vector<Access> &accesses) {
        auto access = accesses.begin();
        for (unsigned i = 0; i < count; ++i) {
            const Operation &operation = *block.operations[i];
            const auto first = access;
            Label loaded;
            for (; access != accesses.end() && access->pc == operation.pc; ++access) {
                loaded.controlled |= !access->store && memory.any(access->address, access->size);
            }
            const Label stored = labels.apply(operation, loaded);
            for (auto each = first; each != access; ++each) {
                if (each->store) {
                    // Or one pointer with a user's offset in it would soon infect the allocators.
                    memory.set(each->address, each->size, stored.controlled && !stored.mixed);
                }
            }
        }
        instructions += count;
    }

    const Spec &spec;
    const Guest guest;
    InDomain inDomain;
    std::vector<RegisterLabels> cores;
    ControlledMemory memory;
    WrongPath path;
    GadgetFinder finder;
    std::unordered_map<const CodeBlock *, Known> blocks;
    std::uint64_t windows = 0;
    std::uint64_t instructions = 0;
    const std::clock_t started = std::clock();
};

} // namespace

std::unique_ptr<Task> makeAudit(const Spec &spec, const Guest &guest) {
    return std::make_unique<Audit>(spec, guest);
}

} // namespace perspective::model
