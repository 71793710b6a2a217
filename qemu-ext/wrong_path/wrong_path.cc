// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/wrong_path/wrong_path.hh"

namespace perspective::model {

using Kind = Operation::Kind;

void WrongPath::run(CpuState state, std::uint64_t branch, std::uint64_t realTarget,
                    std::uint64_t wrongTarget, const RegisterLabels &labels, Watcher &watcher) {
    state.flags = flagsAfter(operations.at(branch, state.cr3), realTarget, state.flags);
    registers = labels;
    stores.clear();
    pcs.clear();
    emulator.run(state, wrongTarget, [&](std::uint64_t pc) { return step(state, pc, watcher); });
}

const WrongPath::Store *WrongPath::storeTo(std::uint64_t address, unsigned size) const {
    const auto found = std::find_if(stores.rbegin(), stores.rend(), [&](const Store &store) {
        return address - store.address < store.size || store.address - address < size;
    });
    return found == stores.rend() ? nullptr : &*found;
}

bool WrongPath::step(const CpuState &state, std::uint64_t pc, Watcher &watcher) {
    const Operation &operation = operations.at(pc, state.cr3);
    if (operation.kind == Kind::Barrier || pcs.size() == window) {
        return false;
    }
    pcs.push_back(pc);

    Label loaded;
    std::optional<Store> store;
    for (const MemoryOperand &operand : operation.memory) {
        const std::uint64_t address = emulator.addressOf(operand);
        const Store *earlier = storeTo(address, operand.size);
        const auto label =
            watcher.access({operand, pc, address, registers.of(operand.registers()),
                            ram.translate(state.cr3, address).has_value(),
                            earlier != nullptr ? std::optional(earlier->label) : std::nullopt});
        if (!label) {
            return false;
        }
        loaded = operand.loads ? loaded | *label : loaded;
        store = operand.stores ? Store{address, operand.size, {}} : store;
    }
    const Label deciding = operation.kind == Kind::Conditional ? registers.flags
                           : operation.kind == Kind::Indirect
                               ? registers.of(operation.sources) | loaded
                               : Label{};
    if ((deciding.marked != 0 || deciding.speculative) && !watcher.markedBranch(pc, deciding)) {
        return false;
    }
    const Label result = registers.apply(operation, loaded);
    if (store) {
        stores.push_back({store->address, store->size, result});
    }
    return true;
}

} // namespace perspective::model
