// SPDX-License-Identifier: BSD-3-Clause
// Follows what the user controls through the kernel, and forces its branches the other way.
#include <ctime>
#include <fcntl.h>
#include <set>
#include <sys/mman.h>
#include <unistd.h>
#include <unordered_map>

#include <nlohmann/json.hpp>

#include "qemu-ext/tasks/audit/feed.hh"
#include "qemu-ext/tasks/task.hh"
#include "qemu-ext/wrong_path/gadget_finder.hh"
#include "qemu-ext/wrong_path/real_path.hh"

namespace perspective::model {
namespace {

constexpr unsigned LongestInstruction = 15;
constexpr std::uint64_t LargestObject = 4 << 20; // that the page allocator hands out
constexpr unsigned FunctionNews = 4;             // where a branch's new way counts as 1

/** A branch is forced the 1st, 2nd, 4th, 16th, 64th... time that it is in one situation. */
constexpr bool isDue(unsigned times) {
    return times == 2 || ((times & (times - 1)) == 0 && (times & 0x55555555) != 0);
}

/** For the mailbox, and for secrets that are planted while the guest stands still. */
std::uint8_t *mapToWrite(const std::string &path, std::uint64_t size) {
    const int fd = open(path.c_str(), O_RDWR);
    void *bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED) {
        throw std::runtime_error("cannot map " + path + " to write it");
    }
    close(fd);
    return static_cast<std::uint8_t *>(bytes);
}

class Audit : public Task {
  public:
    Audit(const Spec &spec, const Guest &guest)
        : spec(spec), guest(guest), writable(mapToWrite(spec.ramFile, guest.ram.size())),
          view(spec.branches), inDomain(spec.machine.cores),
          cores(spec.machine.cores, RealPath(memory)), path(guest.ram, spec.machine.robEntries),
          aimer(path, memory, guest.ram, writable, spec.text, LargestObject),
          finder(path, memory, view, spec.aims ? &aimer : nullptr) {
        if (!spec.programPipe.empty()) {
            feed.emplace(spec, writable);
        }
    }

    [[nodiscard]] bool wantsAccessesAt(std::uint64_t pc) const override {
        return !isUserAddress(VirtAddr{pc});
    }

    void writeMsr(unsigned core, std::uint32_t msr, std::uint64_t value) override {
        inDomain.writeMsr(core, msr, value);
    }

    void marker(unsigned, bool begins, std::uint64_t id) override {
        if (feed) {
            feed->marker(begins, id);
        }
    }

    void executed(unsigned core, const CodeBlock &block, const std::vector<Access> &accesses,
                  CodeBlock *next) override {
        RealPath &real = cores[core];
        if (isUserAddress(VirtAddr{block.start()})) {
            real.runUserCode();
            return;
        }
        const CodeBlock::Exit exit = block.exitTo(next, accesses.empty() ? 0 : accesses.back().pc);
        Known &known = recall(block);
        real.run(known.code, exit.completed, accesses);
        instructions += exit.completed;

        const Instruction &last = block.instructions.back();
        const bool branched = last.flow == Instruction::Flow::Conditional && exit.successor;
        const bool taken = branched && *exit.successor != last.next();
        if (branched) {
            real.pass(known.code, taken);
        }
        if (inDomain[core]) {
            unsigned news = 0;
            if (known.inside && !std::exchange(known.ran, true) &&
                code.insert(block.start()).second) {
                news += FunctionNews * spec.branches.count(block.start());
            }
            if (known.branch != nullptr && branched) {
                news += std::exchange(known.branch->went[taken], true) ? 0 : 1;
                forceIfDue(*known.branch, last, taken, real);
            }
            if (feed) {
                Tally &tally = feed->tally();
                tally.news += news;
                tally.instructions += exit.completed;
                tally.inside += known.inside ? exit.completed : 0;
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
            if (spec.aims) {
                gadgets.back().update({{"bits", witness.bits}, {"confirmed", witness.confirmed}});
            }
        }
        std::set<std::uint64_t> forced;
        for (const auto &[pc, branch] : branches) {
            if (!branch.tries.empty()) {
                forced.insert(pc);
            }
        }
        return nlohmann::json{{"gadgets", gadgets},
                              {"code", code},
                              {"branches", forced},
                              {"wrong_paths", windows},
                              {"instructions", instructions},
                              {"host_seconds", double(std::clock() - started) / CLOCKS_PER_SEC}}
            .dump();
    }

  private:
    struct Branch {
        std::array<bool, 2> went{};                   // by whether it was taken
        std::unordered_map<unsigned, unsigned> tries; // by situation
    };
    struct Known {
        Stretch code;
        bool inside = false;      // the view
        bool ran = false;         // for a domain
        Branch *branch = nullptr; // if it ends in one that may be forced
    };

    /** The way that a branch went, and which registers were the user's. */
    static unsigned situation(const RegisterLabels &labels, bool taken) {
        unsigned bits = taken ? 1 : 0;
        for (const Label &label : labels.general) {
            bits = bits << 1 | (label.controlled ? 1 : 0);
        }
        return bits;
    }

    void forceIfDue(Branch &branch, const Instruction &last, bool taken, const RealPath &real) {
        if (isDue(++branch.tries[situation(real.labels, taken)])) {
            const std::array targets{last.next(), last.target};
            finder.force({guest.cpu(), last.pc, targets[taken], targets[!taken]}, real.labels,
                         real.free);
            ++windows;
        }
    }

    [[nodiscard]] BitFlow flowAt(std::uint64_t pc, std::uint64_t cr3) const {
        std::array<std::uint8_t, LongestInstruction> bytes{};
        const auto physical = guest.ram.translate(cr3, pc);
        const bool read = physical && guest.ram.read(*physical, bytes.data(), bytes.size());
        return read ? decodeBitFlow(bytes.data(), bytes.size()) : BitFlow{};
    }

    Known &learn(const CodeBlock &block) {
        const auto [entry, isNew] = blocks.try_emplace(&block);
        Known &known = entry->second;
        if (isNew) {
            const std::uint64_t cr3 = guest.cpu().cr3;
            for (const Instruction &instruction : block.instructions) {
                known.code.add(path.operationAt(instruction.pc, cr3), flowAt(instruction.pc, cr3));
            }
            const Instruction &last = block.instructions.back();
            known.inside = view.has(block.start());
            if (last.flow == Instruction::Flow::Conditional && view.has(last.pc)) {
                known.branch = &branches[last.pc];
            }
        }
        return known;
    }

    /** A hash table's chains would miss the host's caches several times for each block. */
    Known &recall(const CodeBlock &block) {
        auto &[key, known] = recent[block.start() % recent.size()];
        if (key != &block) {
            key = &block;
            known = &learn(block);
        }
        return *known;
    }

    const Spec &spec;
    const Guest guest;
    std::uint8_t *const writable;
    const CodeSet view;
    InDomain inDomain;
    ControlledMemory memory;
    std::vector<RealPath> cores;
    WrongPath path;
    Aimer aimer;
    GadgetFinder finder;
    std::optional<Feed> feed;
    std::unordered_map<const CodeBlock *, Known> blocks;
    std::array<std::pair<const CodeBlock *, Known *>, 1 << 18> recent{};
    std::unordered_map<std::uint64_t, Branch> branches;
    std::set<std::uint64_t> code; // the starts of the view's blocks that have run
    std::uint64_t windows = 0;
    std::uint64_t instructions = 0;
    const std::clock_t started = std::clock();
};

} // namespace

std::unique_ptr<Task> makeAudit(const Spec &spec, const Guest &guest) {
    return std::make_unique<Audit>(spec, guest);
}

} // namespace perspective::model
