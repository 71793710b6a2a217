// SPDX-License-Identifier: GPL-2.0-only
// The QEMU plugin: -plugin libperspective.so,spec=FILE
//
// The guest starts from a snapshot at its READY marker. Each block of code goes to the task when
// the next one starts. QEMU must run its CPUs in one thread.
//
// In that mode QEMU 10.0 compiles in the index of the CPU that first ran a block, and its inline
// operations corrupt that constant. So the plugin uses neither.
#include <algorithm>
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
#include "qemu-ext/guest/line_filter.hh"
#include "qemu-ext/guest/markers.hh"
#include "qemu-ext/guest/time_stamps.hh"
#include "qemu-ext/tasks/task.hh"

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

namespace perspective::model {
namespace {

using Effect = Instruction::Effect;

constexpr std::uint64_t BlocksBetweenReports = 1 << 22;
constexpr std::uint64_t UntilMarker = UINT64_MAX;

/** The block that a CPU is in. */
struct Cpu {
    StoredBlock *block = nullptr;
    std::vector<Access> accesses;
    InterruptCommand interruptCommand;
    bool halted = true; // as far as anyone knows, until its first block
};

struct Plugin {
    Spec spec;
    std::unique_ptr<Task> task;
    std::vector<Cpu> cpus;
    Cpu *running = nullptr;
    std::optional<GuestRegisters> registers;
    BlockStore blocks;
    std::uint64_t blocksRun = 0;
    std::uint64_t toSkip = 0; // instructions that the task does not want to hear of, if any
    std::uint64_t skipped = 0;
    LineFilter lines;
    std::optional<TimeStamps> timeStamps;
};

Plugin *plugin;

[[noreturn]] void fail(const std::exception &error) {
    std::fprintf(stderr, "Error: the timing model: %s\n", error.what());
    _exit(1);
}

/** Hand the running CPU's block to the task. */
void finishBlock(StoredBlock *next) {
    Cpu &cpu = *plugin->running;
    if (cpu.block != nullptr && plugin->toSkip == 0) {
        plugin->task->executed(&cpu - plugin->cpus.data(), cpu.block->code, cpu.accesses,
                               next == nullptr ? nullptr : &next->code);
    }
    cpu.block = next;
    cpu.accesses.clear();
}

unsigned findRunningCpu() {
    const std::uint64_t area = plugin->registers->perCpuArea();
    for (std::size_t index = 0; index < plugin->cpus.size(); ++index) {
        if (plugin->spec.cpus[index].area == area) {
            plugin->running = &plugin->cpus[index];
        }
    }
    return plugin->running - plugin->cpus.data();
}

void stopSkipping() {
    for (Cpu &cpu : plugin->cpus) {
        cpu.block = nullptr;
        cpu.halted = true;
    }
    const std::uint64_t skipped = std::exchange(plugin->skipped, 0);
    if (std::exchange(plugin->toSkip, 0) != UntilMarker) {
        plugin->task->skipped(skipped);
    }
}

[[gnu::noinline]] void follow(StoredBlock &next) {
    StoredBlock *previous = plugin->running->block;
    if (previous != nullptr) {
        next.prefetchAfter(*previous);
    }
    // Asking is slow, and another CPU is unlikely to resume just where this one was going.
    if (previous == nullptr || !previous->code.leadsDirectlyTo(next.code)) {
        findRunningCpu();
    }
    finishBlock(&next);
    if (Cpu &cpu = *plugin->running; std::exchange(cpu.halted, next.code.halts())) {
        plugin->task->woke(&cpu - plugin->cpus.data());
    }
    if (++plugin->blocksRun % BlocksBetweenReports == 0) {
        std::ofstream(plugin->spec.progressFile) << plugin->task->progress();
    }
    plugin->toSkip = std::exchange(plugin->task->toSkip, 0);
}

void onBlock(unsigned /*untrustedCpu*/, void *data) {
    const BlockHandle handle(data);
    if (plugin->toSkip == 0) {
        follow(handle.block());
    } else if ((plugin->skipped += handle.instructions()) >= plugin->toSkip) {
        stopSkipping();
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

[[gnu::noinline]] void noteAccess(qemu_plugin_meminfo_t info, std::uint64_t address, void *pc) {
    plugin->running->accesses.push_back({reinterpret_cast<std::uint64_t>(pc), address,
                                         1U << qemu_plugin_mem_size_shift(info),
                                         qemu_plugin_mem_is_store(info)});
    if (InterruptCommand::mayBeAt(address) && qemu_plugin_mem_is_store(info)) {
        onPossibleInterruptCommand(info, address);
    }
}

void onAccess(unsigned /*untrustedCpu*/, qemu_plugin_meminfo_t info, std::uint64_t address,
              void *pc) {
    if (plugin->toSkip == 0) {
        noteAccess(info, address, pc);
    } else if (const auto physical = plugin->lines.pass(info, address)) {
        plugin->task->skippedAccess(*physical, qemu_plugin_mem_is_store(info));
    }
}

/** These instructions end their blocks, so the block is complete once they have begun. */
void onSystemInstruction(unsigned /*untrustedCpu*/, void *data) {
    const Instruction &instruction = *static_cast<const Instruction *>(data);
    Task &task = *plugin->task;
    GuestRegisters &registers = *plugin->registers;
    const unsigned cpu = findRunningCpu();
    finishBlock(nullptr);
    if (instruction.effect == Effect::WriteMsr) {
        task.writeMsr(cpu, registers.read(GuestRegisters::Rcx), registers.msrValue());
    } else if (instruction.effect == Effect::WriteCr3) {
        task.writeCr3(cpu, registers.read(instruction.operandRegister));
    } else if (instruction.effect == Effect::WriteCr4) {
        task.flushTlbs(cpu);
    } else {
        task.invalidatePage(cpu, registers.read(instruction.operandRegister));
    }
}

void onPossibleMarker(unsigned /*untrustedCpu*/, qemu_plugin_meminfo_t info, std::uint64_t address,
                      void *) try {
    const auto marker = markerAt(info, address, *plugin->registers);
    if (!marker) {
        return;
    }
    if (plugin->toSkip != 0) {
        stopSkipping();
    }
    const unsigned cpu = findRunningCpu();
    if (marker->id < MARKER_BOOTED) {
        plugin->task->marker(cpu, marker->begins, marker->id);
    } else if (marker->id == MARKER_UNTIMED && plugin->spec.sampled) {
        plugin->toSkip = UntilMarker;
    } else if (marker->id == MARKER_DONE &&
               !(std::ofstream(plugin->spec.outputFile) << plugin->task->done(cpu) << std::flush)) {
        throw std::runtime_error("cannot write " + plugin->spec.outputFile);
    }
} catch (const std::exception &error) {
    fail(error);
}

std::uint64_t readClock(std::uint64_t count, bool slept) {
    return plugin->task->clock(findRunningCpu(), count, slept, plugin->skipped);
}

void onBlockWithClock(unsigned /*untrustedCpu*/, void *) try {
    plugin->timeStamps->blockStarts(__builtin_frame_address(0), *plugin->registers);
} catch (const std::exception &error) {
    fail(error);
}

void followClock(qemu_plugin_tb *tb, const std::vector<std::string> &bytes, bool halts) {
    const auto atLast = [&](qemu_plugin_vcpu_udata_cb_t callback) {
        qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(tb, bytes.size() - 1),
                                               callback, QEMU_PLUGIN_CB_NO_REGS, nullptr);
    };
    qemu_plugin_register_vcpu_tb_exec_cb(tb, onBlockWithClock, QEMU_PLUGIN_CB_RW_REGS, nullptr);
    if (std::any_of(bytes.begin(), bytes.end() - 1, TimeStamps::isRead)) {
        fail(std::runtime_error("this QEMU does not end a block at RDTSC"));
    } else if (TimeStamps::isRead(bytes.back())) {
        atLast([](unsigned, void *) { plugin->timeStamps->reads(); });
    } else if (halts) {
        atLast([](unsigned, void *) { plugin->timeStamps->halts(); });
    }
}

void onTranslate(qemu_plugin_id_t, qemu_plugin_tb *tb) {
    std::vector<std::string> bytes(qemu_plugin_tb_n_insns(tb));
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        bytes[i] = bytesOf(qemu_plugin_tb_get_insn(tb, i));
    }
    StoredBlock &block = plugin->blocks.get(qemu_plugin_tb_vaddr(tb), bytes);
    qemu_plugin_register_vcpu_tb_exec_cb(tb, onBlock, QEMU_PLUGIN_CB_R_REGS,
                                         BlockHandle(block).data());
    if (plugin->timeStamps) {
        followClock(tb, bytes, block.code.halts());
    }
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        Instruction &instruction = block.code.instructions[i];
        qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);
        if (instruction.accessesMemory && plugin->task->wantsAccessesAt(instruction.pc)) {
            qemu_plugin_register_vcpu_mem_cb(insn, onAccess, QEMU_PLUGIN_CB_NO_REGS,
                                             QEMU_PLUGIN_MEM_RW,
                                             reinterpret_cast<void *>(instruction.pc));
        }
        if (mayBeMarker(instruction.pc, bytes[i])) {
            qemu_plugin_register_vcpu_mem_cb(insn, onPossibleMarker, QEMU_PLUGIN_CB_R_REGS,
                                             QEMU_PLUGIN_MEM_R, nullptr);
        } else if (instruction.effect != Effect::None && !isUserAddress(VirtAddr{instruction.pc})) {
            qemu_plugin_register_vcpu_insn_exec_cb(insn, onSystemInstruction, QEMU_PLUGIN_CB_R_REGS,
                                                   &instruction);
        }
    }
}

void onCpuStart(qemu_plugin_id_t, unsigned) { plugin->registers.emplace(); }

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
           : spec.task == "calls"     ? makeCalls(spec)
           : spec.task == "attribute" ? makeAttribution(spec, guest)
           : spec.task == "audit"     ? makeAudit(spec, guest)
           : spec.task == "observe"   ? makeObservation(spec, guest)
           : spec.task == "compare"   ? makeComparison(spec, guest)
                                      : makeTiming(spec, guest);
}

void install(qemu_plugin_id_t id, const std::string &argument) {
    const std::string key = "spec=";
    if (argument.rfind(key, 0) != 0) {
        throw std::invalid_argument("the only argument is spec=FILE");
    }
    plugin = new Plugin{};
    plugin->spec = readSpec(argument.substr(key.size()));
    plugin->task = makeTask(plugin->spec);
    if (plugin->spec.modelsClock) {
        plugin->timeStamps.emplace(readClock);
    }
    plugin->cpus.resize(plugin->spec.machine.cores);
    plugin->running = plugin->cpus.data();
    for (std::size_t cpu = 0; cpu < plugin->cpus.size(); ++cpu) {
        plugin->task->writeCr3(cpu, plugin->spec.cpus.at(cpu).cr3);
        for (const auto &[msr, value] : plugin->spec.cpus[cpu].msrs) {
            plugin->task->writeMsr(cpu, msr, value);
        }
    }
    qemu_plugin_register_vcpu_init_cb(id, onCpuStart);
    qemu_plugin_register_vcpu_tb_trans_cb(id, onTranslate);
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
