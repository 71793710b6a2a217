// SPDX-License-Identifier: BSD-3-Clause
// What a processor offers to Linux's own mitigations, and what that costs.
#pragma once

#include <cstdint>

#include "hw/abi.h"

namespace perspective {

/** The machine file's [mitigations]. Cycles are for the whole instruction, in a loop of them. */
struct Mitigations {
    bool taggedTlbs = false;
    bool enhancedIbrs = false;
    unsigned cr3Cycles = 0;
    unsigned verwCycles = 0;
    unsigned lfenceCycles = 0;
    unsigned ibpbCycles = 0;
    unsigned specCtrlCycles = 0;
};

/** How much longer than usual a serialising instruction must wait, to take so long in all. */
constexpr unsigned stallFor(unsigned cycles) {
    constexpr unsigned SerialisingCycles = 10;
    return cycles > SerialisingCycles ? cycles - SerialisingCycles : 0;
}

/** What a write to CR3 asks of the TLBs. Without tags, all is under tag 0 and nothing is kept. */
struct TlbSwitch {
    unsigned tag;
    bool keeps;

    static constexpr TlbSwitch of(std::uint64_t cr3, const Mitigations &mitigations) {
        const std::uint64_t bits = mitigations.taggedTlbs ? cr3 : 0;
        return {static_cast<unsigned>(bits & PERSPECTIVE_CR3_TAG_MASK),
                (bits & PERSPECTIVE_CR3_KEEP) != 0};
    }
};

/** One core's IA32_SPEC_CTRL and IA32_PRED_CMD. */
class SpeculationControl {
  public:
    static constexpr std::uint32_t SpecCtrl = 0x48;
    static constexpr std::uint32_t PredCmd = 0x49;

    static constexpr bool exists(std::uint64_t msr) { return msr == SpecCtrl || msr == PredCmd; }

    explicit SpeculationControl(const Mitigations &mitigations) : hardware(mitigations) {}

    /** True for an IBPB, after which the caller empties the indirect predictor. */
    bool write(std::uint32_t msr, std::uint64_t value) {
        control = msr == SpecCtrl ? value : control;
        return msr == PredCmd && (value & Ibpb) != 0;
    }
    [[nodiscard]] std::uint64_t specCtrl() const { return control; }
    [[nodiscard]] unsigned stallOfWrite(std::uint32_t msr) const {
        return stallFor(msr == SpecCtrl ? hardware.specCtrlCycles : hardware.ibpbCycles);
    }

    /** The first IBRS: no indirect jump or call is predicted. */
    [[nodiscard]] bool predictsNoTargets() const { return restricts() && !hardware.enhancedIbrs; }
    /** Enhanced IBRS: a target is predicted only at the privilege that taught it. */
    [[nodiscard]] bool separatesTargets() const { return restricts() && hardware.enhancedIbrs; }
    /** SSBD: a load waits for every older store. */
    [[nodiscard]] bool disablesBypass() const { return (control & Ssbd) != 0; }

  private:
    static constexpr std::uint64_t Ibrs = 1, Ssbd = 4; // of SpecCtrl
    static constexpr std::uint64_t Ibpb = 1;           // of PredCmd

    [[nodiscard]] bool restricts() const { return (control & Ibrs) != 0; }

    Mitigations hardware;
    std::uint64_t control = 0;
};

} // namespace perspective
