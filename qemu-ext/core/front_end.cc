// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/core/front_end.hh"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "hw/address.hh"

namespace perspective::model {
namespace {

using Flow = Instruction::Flow;
using Verdict = BranchPredictor::Verdict;

constexpr unsigned DecodeRedirectCycles = 3;

} // namespace

FrontEnd::FrontEnd(const Machine &machine, unsigned core, Caches &caches, const GuestRam &ram)
    : core(core), mitigations(machine.mitigations), control(mitigations), caches(caches), ram(ram),
      predictor(machine), itlb(machine.tlbEntries), dtlb(machine.tlbEntries),
      steps(BatchSteps + MostStepsOfAnInstruction), tail(steps.data()) {}

void FrontEnd::clear() {
    counters.microOps += tail - steps.data();
    tail = steps.data();
}

Mapping FrontEnd::translate(Tlb &tlb, std::uint64_t address, unsigned &walkCycles) {
    if (const Mapping *hit = tlb.find(address)) {
        return *hit;
    }
    ++(&tlb == &itlb ? counters.itlbMisses : counters.dtlbMisses);
    const auto mapping = ram.walk(cr3, address, [&](std::uint64_t entry) {
        walkCycles += caches.access(core, Caches::Use::Read, entry >> LineShift).cycles;
    });
    if (!mapping) {
        return {address};
    }
    tlb.insert(*mapping);
    return *mapping;
}

void FrontEnd::fetch(const Instruction &instruction) {
    // Fetch holds one line at a time, and an instruction may end in the line after its first.
    for (const std::uint64_t byte : {instruction.pc, instruction.next() - 1}) {
        if (byte >> LineShift != fetchLine) {
            const bool straddles = byte != instruction.pc;
            fetchLine = byte >> LineShift;
            unsigned cycles = 0;
            const std::uint64_t physical = translate(itlb, byte, cycles).physical(byte);
            const auto outcome = caches.access(core, Caches::Use::Fetch, physical >> LineShift);
            cycles += outcome.cycles;
            fetchedLines += (outcome.missed ? 1 : 0) + (outcome.prefetchCycles != 0 ? 1 : 0);
            // The access starts in the cycle of the taken branch, and so hides its bubble.
            fetchDelay = fetchDelay + cycles - (fetchDelay != 0 && !straddles ? 1 : 0);
        }
    }
}

void FrontEnd::append(const Uop &uop) {
    *tail = Step{};
    tail->uop = &uop;
    tail->fetchDelay = std::exchange(fetchDelay, 0);
    tail->fetchedLines = std::exchange(fetchedLines, 0);
    ++tail;
}

void FrontEnd::accessMemory(Step &step) {
    const auto use = step.uop->kind == Uop::Kind::Store ? Caches::Use::Write : Caches::Use::Read;
    unsigned walkCycles = 0;
    const Mapping page = translate(dtlb, step.address, walkCycles);
    step.line = page.physical(step.address) >> LineShift;
    Caches::Outcome outcome = caches.access(core, use, step.line);
    const std::uint64_t lastByte = step.address + step.uop->size - 1;
    if (lastByte >> LineShift != step.address >> LineShift) {
        step.line = translate(dtlb, lastByte, walkCycles).physical(lastByte) >> LineShift;
        const Caches::Outcome firstHalf = outcome;
        outcome = caches.access(core, use, step.line);
        outcome.cycles = std::max(outcome.cycles, firstHalf.cycles);
        outcome.missed |= firstHalf.missed;
    }
    step.walkCycles = walkCycles;
    step.accessCycles = outcome.cycles;
    step.prefetchCycles = outcome.prefetchCycles;
    step.prefetchStride = outcome.prefetchStride;
    step.events =
        (outcome.missed ? Step::Missed : 0) | (page.size >> PageShift > 1 ? Step::LargePage : 0);
}

void FrontEnd::append(const Uop *uop, const Uop *end, const Access *first, const Access *last) {
    // QEMU may make as one access what is several micro-ops here.
    unsigned consumed = 0;
    for (; uop != end; ++uop) {
        append(*uop);
        if (uop->kind < Uop::Kind::Load) {
            continue;
        }
        const bool store = uop->kind == Uop::Kind::Store;
        const Access *access = first;
        while (access != last && access->store != store) {
            ++access;
        }
        if (access != last) {
            lastAddress = access->address + consumed;
            consumed += uop->size;
            if (consumed >= access->size) {
                consumed = 0;
                first = access + 1;
            }
        }
        tail[-1].address = lastAddress;
        accessMemory(tail[-1]);
    }
}

/** `lfence` or `int3`, perhaps after a `pause`. */
bool FrontEnd::startsWithBarrier(std::uint64_t pc) const {
    std::array<char, 5> bytes{};
    const auto physical = ram.translate(cr3, pc);
    if (!physical || !ram.read(*physical, bytes.data(), bytes.size())) {
        return false;
    }
    std::string_view code(bytes.data(), bytes.size());
    code.remove_prefix(code.substr(0, 2) == "\xf3\x90" ? 2 : 0);
    return code[0] == '\xcc' || code.substr(0, 3) == "\x0f\xae\xe8";
}

void FrontEnd::resolve(Verdict verdict, bool endsFetchGroup) {
    if (verdict == Verdict::Wrong) {
        tail[-1].events |= Step::Mispredicted;
        ++counters.mispredicts;
    } else if (verdict == Verdict::FixedInDecode) {
        fetchDelay = DecodeRedirectCycles;
    } else if (endsFetchGroup) {
        fetchDelay = 1;
    }
}

/**
 * QEMU enters a REP instruction once for each iteration, and once more with no access. So an
 * iteration's closing branch is known only on the next entry.
 */
void FrontEnd::repeat(const Instruction &instruction, const Access *first, const Access *last) {
    const bool iterates = first != last;
    const Uop *body = instruction.uops.data();
    const Uop &closing = instruction.uops.back();
    if (repeatingPc == instruction.pc) {
        append(closing);
        resolve(predictor.conditional(instruction.pc, iterates), !iterates);
    } else {
        ++counters.instructions;
        fetch(instruction);
        const Uop *preamble = instruction.preamble.data();
        append(preamble, preamble + instruction.preamble.size(), last, last);
        predictor.conditional(instruction.pc, !iterates);
    }
    repeatingPc = iterates ? instruction.pc : 0;
    if (iterates) {
        append(body, &closing, first, last);
    }
}

void FrontEnd::execute(const Instruction &instruction, std::optional<std::uint64_t> successor,
                       const Access *first, const Access *last) {
    if (instruction.flow == Flow::Repeat) {
        repeat(instruction, first, last);
        return;
    }
    repeatingPc = 0;
    ++counters.instructions;
    fetch(instruction);
    append(instruction.uops.data(), instruction.uops.data() + instruction.uops.size(), first, last);
    if (instruction.slow != Instruction::Slow::No) {
        stallLast(stallFor(cyclesOf(instruction.slow)));
    }

    if (instruction.flow == Flow::Next || instruction.flow == Flow::Far) {
        return;
    }
    if (instruction.flow != Flow::Conditional) {
        // Even with its target hidden, a call or a return moves the return stack.
        const Verdict verdict = predictor.unconditional(instruction, successor.value_or(0));
        resolve(successor ? verdict : Verdict::Right, true);
        if (successor && verdict == Verdict::Wrong) {
            wrongGuess = predictor.guessedTarget();
            const bool trapped = instruction.flow == Flow::Return && startsWithBarrier(wrongGuess);
            tail[-1].events |= trapped ? Step::IntoBarrier : 0;
        }
    } else if (successor) {
        const bool taken = *successor != instruction.next();
        const Verdict verdict = predictor.conditional(instruction.pc, taken);
        resolve(verdict, taken);
        if (verdict == Verdict::Wrong) {
            wrongGuess = taken ? instruction.next() : instruction.target;
        }
    }
}

void FrontEnd::interrupt() {
    repeatingPc = 0;
    append(interruptEntry().uops.front());
}

unsigned FrontEnd::cyclesOf(Instruction::Slow slow) const {
    using Slow = Instruction::Slow;
    return slow == Slow::WriteCr3 ? mitigations.cr3Cycles
           : slow == Slow::Verw   ? mitigations.verwCycles
                                  : mitigations.lfenceCycles;
}

void FrontEnd::stallLast(unsigned cycles) {
    if (cycles != 0 && tail != steps.data()) {
        tail[-1].events |= Step::Stalls;
        tail[-1].accessCycles = cycles;
    }
}

/** An entry of the predictor has its branch's whole address, and so enhanced IBRS adds nothing. */
void FrontEnd::writeControl(std::uint32_t msr, std::uint64_t value) {
    stallLast(control.stallOfWrite(msr));
    if (control.write(msr, value)) {
        predictor.forgetTargets();
    }
    predictor.predictsTargets = !control.predictsNoTargets();
}

void FrontEnd::setPageTable(std::uint64_t value) {
    cr3 = value;
    for (Tlb *tlb : {&itlb, &dtlb}) {
        tlb->switchTo(TlbSwitch::of(value, mitigations));
    }
}

void FrontEnd::flushTlbs() {
    for (Tlb *tlb : {&itlb, &dtlb}) {
        tlb->dropIf([](const Mapping &) { return true; });
    }
}

void FrontEnd::invalidatePage(std::uint64_t address) {
    for (Tlb *tlb : {&itlb, &dtlb}) {
        tlb->dropIf([&](const Mapping &mapping) { return mapping.covers(address); });
    }
}

} // namespace perspective::model
