// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/wrong_path/emulator.hh"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <utility>

#include <unicorn/unicorn.h>

#include "hw/address.hh"

namespace perspective::model {
namespace {

constexpr std::uint64_t PageBytes = 1 << PageShift;
constexpr std::uint64_t MostCopies = 64;
constexpr std::uint32_t TranslationBytes = 256 << 20;
constexpr std::uint64_t Never = 1; // an address to run until

constexpr std::array<int, 16> General{
    UC_X86_REG_RAX, UC_X86_REG_RCX, UC_X86_REG_RDX, UC_X86_REG_RBX, UC_X86_REG_RSP, UC_X86_REG_RBP,
    UC_X86_REG_RSI, UC_X86_REG_RDI, UC_X86_REG_R8,  UC_X86_REG_R9,  UC_X86_REG_R10, UC_X86_REG_R11,
    UC_X86_REG_R12, UC_X86_REG_R13, UC_X86_REG_R14, UC_X86_REG_R15};

void require(uc_err error) {
    if (error != UC_ERR_OK) {
        throw std::runtime_error(std::string("Unicorn: ") + uc_strerror(error));
    }
}

} // namespace

struct Emulator::Hooks {
    static void instruction(uc_engine *engine, std::uint64_t pc, std::uint32_t, void *data) {
        auto &self = *static_cast<Emulator *>(data);
        if (self.listener != nullptr && !self.rewritten.empty()) {
            self.pausedAt = self.pausedAt.value_or(pc);
            uc_emu_stop(engine);
            return;
        }
        if (self.listener != nullptr && !(*self.listener)(pc)) {
            self.listener = nullptr;
        }
        if (self.listener == nullptr) {
            uc_emu_stop(engine);
        }
    }

    static bool translation(uc_engine *, std::uint64_t address, uc_mem_type use,
                            uc_tlb_entry *entry, void *data) {
        auto &self = *static_cast<Emulator *>(data);
        const auto physical = self.ram.translate(self.cr3, address);
        if (use == UC_MEM_FETCH) {
            *entry = {physical.value_or(0) & -PageBytes, UC_PROT_EXEC};
            const bool runs = physical && !isUserAddress(VirtAddr{address}) &&
                              self.ram.mayExecute(self.cr3, address);
            if (runs) {
                self.checkCode(address, entry->paddr);
            }
            return runs;
        }
        bool writable = false;
        const std::uint64_t frame = physical.value_or(self.ram.size()) & -PageBytes;
        const bool placed = self.place(frame, use == UC_MEM_WRITE, entry->paddr, writable);
        entry->perms = writable ? uc_prot(UC_PROT_READ | UC_PROT_WRITE) : UC_PROT_READ;
        return placed;
    }
};

Emulator::Emulator(const GuestRam &ram) : ram(ram), copies(MostCopies * PageBytes) {
    require(uc_open(UC_ARCH_X86, UC_MODE_64, &engine));
    require(uc_ctl_set_tcg_buffer_size(engine, TranslationBytes));
    require(uc_ctl_tlb_mode(engine, UC_TLB_VIRTUAL));
    auto *bytes = const_cast<std::uint8_t *>(ram.data());
    require(uc_mem_map_ptr(engine, 0, ram.size(), UC_PROT_READ | UC_PROT_EXEC, bytes));
    require(uc_mem_map_ptr(engine, ram.size(), copies.size(), UC_PROT_READ | UC_PROT_WRITE,
                           copies.data()));
    uc_hook hook = 0;
    require(uc_hook_add(engine, &hook, UC_HOOK_CODE, reinterpret_cast<void *>(Hooks::instruction),
                        this, 1, 0));
    require(uc_hook_add(engine, &hook, UC_HOOK_TLB_FILL,
                        reinterpret_cast<void *>(Hooks::translation), this, 1, 0));
    require(uc_context_alloc(engine, &pristine));
    require(uc_context_save(engine, pristine));
}

Emulator::~Emulator() {
    uc_context_free(pristine);
    uc_close(engine);
}

bool Emulator::place(std::uint64_t frame, bool writes, std::uint64_t &where, bool &writable) {
    const std::size_t slot = std::find(copied.begin(), copied.end(), frame) - copied.begin();
    writable = writes || frame >= ram.size() || slot < copied.size();
    where = writable ? ram.size() + slot * PageBytes : frame;
    if (writable && slot == copied.size()) {
        if (slot == MostCopies) {
            return false;
        }
        copied.push_back(frame);
        if (!ram.read(frame, &copies[slot * PageBytes], PageBytes)) {
            std::fill_n(&copies[slot * PageBytes], PageBytes, 0);
        }
    }
    return true;
}

void Emulator::checkCode(std::uint64_t address, std::uint64_t frame) {
    const std::uint8_t *now = ram.data() + frame;
    std::vector<std::uint8_t> &seen = code.try_emplace(frame, now, now + PageBytes).first->second;
    if (!std::equal(seen.begin(), seen.end(), now)) {
        seen.assign(now, now + PageBytes);
        rewritten.push_back(address & -PageBytes);
    }
}

void Emulator::run(const CpuState &state, std::uint64_t pc,
                   const std::function<bool(std::uint64_t)> &before) {
    copied.clear();
    load(state);
    resume(pc, before);
}

void Emulator::load(const CpuState &state) {
    require(uc_context_restore(engine, pristine)); // forgets any exception
    require(uc_ctl_flush_tlb(engine));
    cr3 = state.cr3;
    gsBase = state.gsBase;
    for (unsigned number = 0; number < General.size(); ++number) {
        uc_reg_write(engine, General[number], &state.general[number]);
    }
    uc_reg_write(engine, UC_X86_REG_GS_BASE, &state.gsBase);
    uc_reg_write(engine, UC_X86_REG_RFLAGS, &state.flags);
}

void Emulator::resume(std::uint64_t pc, const std::function<bool(std::uint64_t)> &before) {
    listener = &before;
    for (pausedAt = pc; pausedAt;) {
        uc_emu_start(engine, *std::exchange(pausedAt, std::nullopt), Never, 0, 0);
        for (const std::uint64_t page : std::exchange(rewritten, {})) {
            require(uc_ctl_remove_cache(engine, page, page + PageBytes));
        }
    }
}

Emulator::Copies Emulator::save() const {
    return {copied, {copies.data(), copies.data() + copied.size() * PageBytes}};
}

void Emulator::restore(const Copies &saved) {
    copied = saved.frames;
    std::copy(saved.bytes.begin(), saved.bytes.end(), copies.begin());
}

CpuState Emulator::state() const {
    CpuState state{{}, gsBase, cr3};
    for (unsigned number = 0; number < General.size(); ++number) {
        state.general[number] = general(number);
    }
    uc_reg_read(engine, UC_X86_REG_RFLAGS, &state.flags);
    return state;
}

std::uint64_t Emulator::general(unsigned number) const {
    std::uint64_t value = 0;
    uc_reg_read(engine, General[number], &value);
    return value;
}

std::uint64_t Emulator::addressOf(const MemoryOperand &operand) const {
    const auto value = [&](std::int8_t number) {
        return number == MemoryOperand::None ? 0 : general(number);
    };
    return (operand.gsRelative ? gsBase : 0) + value(operand.base) +
           value(operand.index) * operand.scale + operand.displacement;
}

std::optional<std::uint64_t> Emulator::placeByte(std::uint64_t address, bool writes) {
    const std::uint64_t frame = ram.translate(cr3, address).value_or(ram.size()) & -PageBytes;
    std::uint64_t page = 0;
    bool writable = false;
    return place(frame, writes, page, writable) ? std::optional(page + address % PageBytes)
                                                : std::nullopt;
}

std::vector<std::uint8_t> Emulator::read(std::uint64_t address, unsigned size) {
    std::vector<std::uint8_t> bytes(size);
    for (unsigned i = 0; i < size; ++i) {
        if (const auto where = placeByte(address + i, false)) {
            bytes[i] = *where < ram.size() ? ram.data()[*where] : copies[*where - ram.size()];
        }
    }
    return bytes;
}

void Emulator::write(std::uint64_t address, const std::vector<std::uint8_t> &bytes) {
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        if (const auto where = placeByte(address + i, true)) {
            copies[*where - ram.size()] = bytes[i];
        }
    }
}

} // namespace perspective::model
