// SPDX-License-Identifier: BSD-3-Clause
// The chain of calls that each core is in. A chain is kept for each kernel stack, so it follows
// a task across context switches.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

namespace perspective::model {

class CallTree {
  public:
    using Node = std::uint32_t;
    static constexpr Node Root = 0;

    explicit CallTree(unsigned cores) : current(cores, Root) {}

    /** `slot` is where the call put its return address. */
    void called(unsigned core, std::uint64_t pc, std::uint64_t slot) {
        Stack &stack = unwound(slot);
        // The first call on an interrupt's stack continues the chain that was interrupted.
        const Node parent = stack.empty() ? current[core] : stack.back().node;
        const auto [child, isNew] = children.try_emplace({parent, pc}, calls.size());
        if (isNew) {
            calls.emplace_back(parent, pc);
        }
        stack.push_back({slot, current[core] = child->second, parent});
    }

    void returned(unsigned core, std::uint64_t slot) {
        Stack &stack = stacks[slot >> StackShift];
        current[core] = Root;
        for (; !stack.empty() && stack.back().slot <= slot; stack.pop_back()) {
            current[core] = stack.back().parent;
        }
    }

    void leftKernel(unsigned core) { current[core] = Root; }
    [[nodiscard]] Node at(unsigned core) const { return current[core]; }

    /** By node: its parent, and the address of the call. */
    std::vector<std::pair<Node, std::uint64_t>> calls{{Root, 0}};

  private:
    static constexpr unsigned StackShift = 14; // Linux aligns a stack to its 16 KB

    struct Frame {
        std::uint64_t slot;
        Node node;
        Node parent;
    };
    using Stack = std::vector<Frame>;

    Stack &unwound(std::uint64_t slot) {
        Stack &stack = stacks[slot >> StackShift];
        while (!stack.empty() && stack.back().slot <= slot) {
            stack.pop_back();
        }
        return stack;
    }

    std::vector<Node> current;
    std::unordered_map<std::uint64_t, Stack> stacks;
    std::map<std::pair<Node, std::uint64_t>, Node> children;
};

} // namespace perspective::model
