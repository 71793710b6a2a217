// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/apic.hh"

#include "arch/x86/insts/static_inst.hh"
#include "cpu/o3/cpu.hh"
#include "cpu/o3/dyn_inst.hh"

namespace gem5
{

namespace
{

bool
isSti(const StaticInst &inst)
{
    constexpr uint8_t Sti = 0xfb;
    const auto &opcode =
        static_cast<const X86ISA::X86StaticInst &>(inst).machInst.opcode;
    return opcode.type == X86ISA::OneByteOpcode && opcode.op == Sti;
}

} // anonymous namespace

PerspectiveApic::PerspectiveApic(const PerspectiveApicParams &p)
    : Interrupts(p),
      wakeEvent([this] { tc->getCpuPtr()->wakeup(0); }, name() + ".wake")
{}

bool
PerspectiveApic::checkInterrupts() const
{
    return !afterSti && Interrupts::checkInterrupts();
}

void
PerspectiveApic::startup()
{
    Interrupts::startup();
    started = true;
    watchCpu();
}

void
PerspectiveApic::setThreadContext(ThreadContext *thread)
{
    Interrupts::setThreadContext(thread);
    if (started) // before that, the CPU has no probe points
        watchCpu();
}

void
PerspectiveApic::watchCpu()
{
    BaseCPU &cpu = *tc->getCpuPtr();
    probes.clear();
    afterSti = false;
    probes.listen<bool>(cpu, "Sleeping", [this, &cpu](const bool &sleeping) {
        if (sleeping && Interrupts::checkInterrupts())
            reschedule(wakeEvent, cpu.nextCycle(), true);
    });
    if (!dynamic_cast<o3::CPU *>(&cpu))
        return;
    probes.listen<o3::DynInstPtr>(
        cpu, "Commit",
        [this](const o3::DynInstPtr &inst) { committed(inst); });
}

/**
 * The wait ends only with a whole instruction. There alone does O3 flush for
 * an interrupt that later instructions, up to a CLI, would always overtake.
 */
void
PerspectiveApic::committed(const o3::DynInstPtr &inst)
{
    if (inst->macroop && isSti(*inst->macroop))
        afterSti = true;
    else if (!inst->isMicroop() || inst->isLastMicroop())
        afterSti = false;
}

} // namespace gem5
