// SPDX-License-Identifier: BSD-3-Clause

#include "gem5-ext/mitigations.hh"

#include <memory>
#include <utility>

#include "arch/x86/insts/static_inst.hh"
#include "arch/x86/regs/misc.hh"
#include "cpu/o3/cpu.hh"
#include "cpu/o3/dyn_inst.hh"
#include "cpu/pred/bpred_unit.hh"
#include "params/BaseO3CPU.hh"
#include "params/BranchPredictor.hh"

namespace gem5
{

namespace
{

enum class Special { No, WriteCr3, Verw, Lfence };

/** Of an instruction that has several micro-ops, only the last counts. */
Special
classify(const o3::DynInstPtr &inst)
{
    if ((!inst->isSerializeAfter() && !inst->isNonSpeculative()) ||
        (inst->isMicroop() && !inst->isLastMicroop())) {
        return Special::No;
    }
    const auto *x86 =
        dynamic_cast<const X86ISA::X86StaticInst *>(inst->staticInst.get());
    if (!x86 || x86->machInst.opcode.type != X86ISA::TwoByteOpcode)
        return Special::No;

    const X86ISA::ExtMachInst &code = x86->machInst;
    const auto is = [&](unsigned opcode, unsigned reg) {
        return code.opcode.op == opcode && code.modRM.reg == reg;
    };
    return is(0x22, 3)                          ? Special::WriteCr3
           : is(0x00, 5)                        ? Special::Verw
           : is(0xae, 5) && code.modRM.mod == 3 ? Special::Lfence
                                                : Special::No;
}

PerspectiveTargetPredictor *
predictorOf(const o3::CPU &cpu)
{
    const SimObject *unit =
        static_cast<const BaseO3CPUParams &>(cpu.params()).branchPred;
    return dynamic_cast<PerspectiveTargetPredictor *>(
        static_cast<const BranchPredictorParams &>(unit->params())
            .indirectBranchPred);
}

} // anonymous namespace

PerspectiveMitigations::PerspectiveMitigations(
    o3::CPU &cpu, ThreadContext &thread,
    const perspective::Mitigations &settings, std::array<BaseTLB *, 2> tlbs)
    : cpu(cpu), thread(thread), settings(settings),
      predictor(predictorOf(cpu)),
      tickEvent([this] { tick(); }, cpu.name() + ".mitigations", false,
                Event::CPU_Tick_Pri + 1)
{
    probes.listen<o3::DynInstPtr>(
        cpu, "Fetch", [this](const o3::DynInstPtr &inst) { fetched(inst); });
    if (!settings.taggedTlbs)
        return;
    for (BaseTLB *tlb : tlbs) {
        taggedTlbs.push_back(dynamic_cast<PerspectiveTLB *>(tlb));
        fatal_if(!taggedTlbs.back(), "%s cannot have tags", tlb->name());
    }
    probes.listen<o3::DynInstPtr>(
        cpu, "Commit",
        [this](const o3::DynInstPtr &inst) { committing(inst); });
}

PerspectiveMitigations::~PerspectiveMitigations()
{
    if (tickEvent.scheduled())
        cpu.deschedule(tickEvent);
}

void
PerspectiveMitigations::controlWritten(
    const perspective::SpeculationControl &control, bool barrier)
{
    if (!predictor) {
        fatal_if(barrier || control.predictsNoTargets() ||
                     control.separatesTargets(),
                 "%s: IBPB and IBRS need gem5's SimpleIndirectPredictor",
                 cpu.name());
        return;
    }
    predictor->obey(control);
    if (barrier)
        predictor->barrier();
}

void
PerspectiveMitigations::refetch()
{
    // Any change of state through the context squashes all that is in flight.
    const std::unique_ptr<PCStateBase> pc(thread.pcState().clone());
    thread.pcState(*pc);
}

void
PerspectiveMitigations::fetched(const o3::DynInstPtr &inst)
{
    if (predictor && inst->isIndirectCtrl())
        predictor->fetched(inst);

    const Special kind = classify(inst);
    if (kind == Special::No)
        return;
    inst->setSerializeAfter(); // gem5 has verw as an instruction that it skips
    const unsigned stall =
        perspective::stallFor(kind == Special::WriteCr3 ? settings.cr3Cycles
                              : kind == Special::Verw   ? settings.verwCycles
                                                      : settings.lfenceCycles);
    if (stall != 0) {
        slow.push_back({inst, Cycles(stall), {}});
        tickAfterCpu();
    }
}

perspective::TlbSwitch
PerspectiveMitigations::tlbSwitch() const
{
    return perspective::TlbSwitch::of(
        thread.readMiscRegNoEffect(X86ISA::misc_reg::Cr3), settings);
}

/** The probe fires just before the instruction changes any register. */
void
PerspectiveMitigations::committing(const o3::DynInstPtr &inst)
{
    if (classify(inst) != Special::WriteCr3)
        return;
    leftTag = tlbSwitch().tag;
    for (PerspectiveTLB *tlb : taggedTlbs)
        tlb->beforeCr3Write();
    tickAfterCpu();
}

void
PerspectiveMitigations::tickAfterCpu()
{
    cpu.reschedule(tickEvent, cpu.clockEdge(), true);
}

void
PerspectiveMitigations::tick()
{
    if (const auto tag = std::exchange(leftTag, std::nullopt)) {
        for (PerspectiveTLB *tlb : taggedTlbs)
            tlb->afterCr3Write(*tag, tlbSwitch());
    }
    advanceSlow();
    if (!slow.empty())
        cpu.schedule(tickEvent, cpu.nextCycle());
}

/** These execute once they are the oldest, so only one stalls at a time. */
void
PerspectiveMitigations::advanceSlow()
{
    for (; !slow.empty(); slow.pop_front()) {
        Slow &next = slow.front();
        if (!next.inst->isSquashed() && !next.inst->isCommitted()) {
            if (!next.until && next.inst->isExecuted() &&
                next.inst->readyToCommit()) {
                next.inst->clearCanCommit();
                next.until = cpu.curCycle() + next.stall;
            }
            if (!next.until || cpu.curCycle() < *next.until)
                return;
        }
        if (next.until) {
            next.inst->setCanCommit();
            cpu.wakeCPU();
        }
    }
}

} // namespace gem5
