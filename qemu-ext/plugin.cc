// SPDX-License-Identifier: GPL-2.0-only
// The QEMU plugin: -plugin libperspective.so,spec=FILE
//
// Until the guest says that it is ready, only markers and writes to MSRs and CR3 are watched.
// From then on, each block of code goes to the task when the next one starts. QEMU must run
// its CPUs in one thread.
//
// In that mode QEMU 10.0 compiles in the index of the CPU that first ran a block, and its inline
// operations corrupt that constant. So the plugin uses neither.
#include <array>
#include <cstdio>
#include <fcntl.h>
#include <fstream>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>
#include <vector>

#include "qemu-ext/decode/block_store.hh"
#include "qemu-ext/guest/apic.hh"
#include "qemu-ext/guest/registers.hh"
#include "qemu-ext/tasks/task.hh"
#include "workloads/guest/marker_ids.h"

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

namespace perspective::model {
namespace {

using Effect = Instruction::Effect;

constexpr std::uint64_t BlocksBetweenReports = 1 << 22;

/** The block that a CPU is in. */
struct Cpu {
    StoredBlock *block = nullptr;
    std::vector<Access> accesses;
    InterruptCommand interruptCommand;
    bool halted = true; // as far as anyone knows, until its first block
};

struct Plugin {
    qemu_plugin_id_t id;
    Spec spec;
    std::unique_ptr<Task> task;
    bool ready = false; // since MARKER_READY
    std::vector<Cpu> cpus;
    Cpu *running = nullptr;
    std::optional<GuestRegisters> registers;
    BlockStore blocks;
    std::uint64_t blocksRun = 0;
};

Plugin *plugin;

[[noreturn]] void fail(const std::exception &error) {
    std::fprintf(stderr, "Error: the timing model: %s\n", error.what());
    _exit(1);
}

/** Hand the running CPU's block to the task. */
void finishBlock(StoredBlock *next) {
    Cpu &cpu = *plugin->running;
    if (cpu.block != nullptr) {
        plugin->task->executed(&cpu - plugin->cpus.data(), cpu.block->code, cpu.accesses,
                               next == nullptr ? nullptr : &next->code);
    }
    cpu.block = next;
    cpu.accesses.clear();
}

/** Nothing while a CPU is still starting. */
std::optional<unsigned> findRunningCpu() {
    const auto index = plugin->registers->runningCpu();
    if (index) {
        plugin->running = &plugin->cpus.at(*index);
    }
    return index;
}

void onBlock(unsigned /*untrustedCpu*/, void *data) {
    auto *next = static_cast<StoredBlock *>(data);
    StoredBlock *previous = plugin->running->block;
    if (previous != nullptr) {
        next->prefetchAfter(*previous);
    }
    // Asking is slow, and another CPU is unlikely to resume just where this one was going.
    if (previous == nullptr || !previous->code.leadsDirectlyTo(next->code)) {
        findRunningCpu();
    }
    finishBlock(next);
    if (Cpu &cpu = *plugin->running; std::exchange(cpu.halted, next->code.halts())) {
        plugin->task->woke(&cpu - plugin->cpus.data());
    }
    if (++plugin->blocksRun % BlocksBetweenReports == 0) {
        std::ofstream(plugin->spec.progressFile) << plugin->task->progress();
    }
}

void onPossibleInterruptCommand(qemu_plugin_meminfo_t info, std::uint64_t address) {
    const qemu_plugin_hwaddr *target = qemu_plugin_get_hwaddr(info, address);
    if (target == nullptr || !qemu_plugin_hwaddr_is_io(target)) {
        return;
    }
    const std::uint32_t called = plugin->running->interruptCommand.write(
        qemu_plugin_hwaddr_phys_addr(target), qemu_plugin_mem_get_value(info).data.u32);
    for (unsigned core = 0; core < plugin->cpus.size(); ++core) {
        if ((called >> core & 1) != 0 && plugin->cpus[core].halted) {
            plugin->task->called(core, plugin->running - plugin->cpus.data());
        }
    }
}

void onAccess(unsigned /*untrustedCpu*/, qemu_plugin_meminfo_t info, std::uint64_t address,
              void *pc) {
    plugin->running->accesses.push_back({reinterpret_cast<std::uint64_t>(pc), address,
                                         1U << qemu_plugin_mem_size_shift(info),
                                         qemu_plugin_mem_is_store(info)});
    if (InterruptCommand::mayBeAt(address) && qemu_plugin_mem_is_store(info)) {
        onPossibleInterruptCommand(info, address);
    }
}

/** These instructions end their blocks, so the block is complete once they have begun. */
void onSystemInstruction(unsigned /*untrustedCpu*/, void *data) {
    const Instruction &instruction = *static_cast<const Instruction *>(data);
    Task &task = *plugin->task;
    GuestRegisters &registers = *plugin->registers;
    const auto cpu = findRunningCpu();
    if (!cpu) {
        return;
    }
    finishBlock(nullptr);
    if (instruction.effect == Effect::WriteMsr) {
        const std::uint64_t value = registers.read(GuestRegisters::Rdx) << 32 |
                                    std::uint32_t(registers.read(GuestRegisters::Rax));
        task.writeMsr(*cpu, registers.read(GuestRegisters::Rcx), value);
    } else if (instruction.effect == Effect::WriteCr3) {
        task.writeCr3(*cpu, registers.read(instruction.operandRegister));
    } else if (instruction.effect == Effect::WriteCr4) {
        task.flushTlbs(*cpu);
    } else {
        task.invalidatePage(*cpu, registers.read(instruction.operandRegister));
    }
}

void registerCallbacks(qemu_plugin_id_t id);

void onMarker(unsigned cpu, bool begins, std::uint64_t id) {
    if (id == MARKER_READY && !plugin->ready) {
        plugin->ready = true;
        plugin->task->ready();
        qemu_plugin_reset(plugin->id, registerCallbacks); // translate everything again, in full
    }
    if (!plugin->ready || id == MARKER_READY) {
        return;
    }
    if (id != MARKER_DONE) {
        plugin->task->marker(cpu, begins, id);
    } else if (!(std::ofstream(plugin->spec.outputFile) << plugin->task->done(cpu) << std::flush)) {
        throw std::runtime_error("cannot write " + plugin->spec.outputFile);
    }
}

void onPossibleMarker(unsigned /*untrustedCpu*/, qemu_plugin_meminfo_t info, std::uint64_t address,
                      void *) try {
    const std::uint64_t offset =
        qemu_plugin_hwaddr_phys_addr(qemu_plugin_get_hwaddr(info, address)) - MARKER_BASE;
    if (offset == MARKER_BEGIN_OFFSET || offset == MARKER_END_OFFSET) {
        onMarker(findRunningCpu().value_or(0), offset == MARKER_BEGIN_OFFSET,
                 plugin->registers->read(GuestRegisters::Rdi));
    }
} catch (const std::exception &error) {
    fail(error);
}

StoredBlock &decodeBlock(qemu_plugin_tb *tb) {
    std::vector<std::string> instructions;
    for (std::size_t i = 0; i < qemu_plugin_tb_n_insns(tb); ++i) {
        std::array<char, 16> bytes{};
        const qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);
        instructions.emplace_back(bytes.data(),
                                  qemu_plugin_insn_data(insn, bytes.data(), bytes.size()));
    }
    return plugin->blocks.get(qemu_plugin_tb_vaddr(tb), instructions);
}

void onTranslate(qemu_plugin_id_t, qemu_plugin_tb *tb) {
    StoredBlock &block = decodeBlock(tb);
    const bool detailed = plugin->ready;
    if (detailed) {
        qemu_plugin_register_vcpu_tb_exec_cb(tb, onBlock, QEMU_PLUGIN_CB_R_REGS, &block);
    }
    for (std::size_t i = 0; i < block.code.instructions.size(); ++i) {
        Instruction &instruction = block.code.instructions[i];
        qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);
        if (detailed && instruction.accessesMemory &&
            plugin->task->wantsAccessesAt(instruction.pc)) {
            qemu_plugin_register_vcpu_mem_cb(insn, onAccess, QEMU_PLUGIN_CB_NO_REGS,
                                             QEMU_PLUGIN_MEM_RW,
                                             reinterpret_cast<void *>(instruction.pc));
        }
        if (instruction.effect == Effect::MaybeMarker) {
            qemu_plugin_register_vcpu_mem_cb(insn, onPossibleMarker, QEMU_PLUGIN_CB_R_REGS,
                                             QEMU_PLUGIN_MEM_R, nullptr);
        } else if (instruction.effect != Effect::None && !isUserAddress(VirtAddr{instruction.pc})) {
            qemu_plugin_register_vcpu_insn_exec_cb(insn, onSystemInstruction, QEMU_PLUGIN_CB_R_REGS,
                                                   &instruction);
        }
    }
}

void onCpuStart(qemu_plugin_id_t, unsigned) { plugin->registers.emplace(); }

void registerCallbacks(qemu_plugin_id_t id) {
    qemu_plugin_register_vcpu_init_cb(id, onCpuStart);
    qemu_plugin_register_vcpu_tb_trans_cb(id, onTranslate);
}

/** The plugin interface reads only virtual memory, so QEMU keeps RAM in a file that we map too. */
GuestRam mapRam(const std::string &path) {
    const int fd = open(path.c_str(), O_RDONLY);
    const off_t size = lseek(fd, 0, SEEK_END);
    void *bytes = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED) {
        throw std::runtime_error("cannot map " + path);
    }
    close(fd);
    return {static_cast<const std::uint8_t *>(bytes), static_cast<std::uint64_t>(size)};
}

std::unique_ptr<Task> makeTask(const Spec &spec) {
    const Guest guest{mapRam(spec.ramFile), [] { return plugin->registers->state(); }};
    return spec.task == "coverage"    ? makeCoverage(spec)
           : spec.task == "attribute" ? makeAttribution(spec, guest)
           : spec.task == "audit"     ? makeAudit(spec, guest)
           : spec.task == "observe"   ? makeObservation(spec, guest)
                                      : makeTiming(spec, guest);
}

void install(qemu_plugin_id_t id, const std::string &argument) {
    const std::string key = "spec=";
    if (argument.rfind(key, 0) != 0) {
        throw std::invalid_argument("the only argument is spec=FILE");
    }
    plugin = new Plugin{};
    plugin->id = id;
    plugin->spec = readSpec(argument.substr(key.size()));
    plugin->task = makeTask(plugin->spec);
    plugin->cpus.resize(plugin->spec.machine.cores);
    plugin->running = plugin->cpus.data();
    registerCallbacks(id);
}

} // namespace
} // namespace perspective::model

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *, int argc,
                                           char **argv) try {
    perspective::model::install(id, argc == 1 ? argv[0] : "");
    return 0;
} catch (const std::exception &error) {
    perspective::model::fail(error);
}
