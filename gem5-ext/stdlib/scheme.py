# SPDX-License-Identifier: BSD-3-Clause
"""Fitting a scheme's hardware to a processor of gem5's standard library."""

from typing import Any

from m5.objects import (
    PerspectiveApic,
    PerspectiveMMU,
    PerspectiveTargetPredictor,
    PerspectiveUnit,
    SimpleIndirectPredictor,
)


def _alternatives(processor: Any) -> list[tuple[Any, ...]]:
    """For each core, the CPU that starts and then those that can take over from it."""
    starting = processor.get_cores()
    sets = getattr(processor, "_switchable_cores", {}).values()
    others = [cores for cores in sets if cores[0] is not starting[0]]
    return list(zip(starting, *others, strict=True))


def _fit_predictor(cpu: Any) -> None:
    """It takes the place of gem5's own, with the same settings. A user's own kind stays."""
    stock: Any = getattr(cpu.branchPred, "indirectBranchPred", None)
    if type(stock) is SimpleIndirectPredictor:
        cpu.branchPred.indirectBranchPred = PerspectiveTargetPredictor(**stock._values.local)


def _fit(core: Any, unit: Any) -> None:
    if core.is_kvm_core():
        raise ValueError("a KVM core lacks Perspective's registers: fast-forward on an atomic one")
    cpu = core.get_simobject()
    stock, mmu = cpu.mmu, PerspectiveMMU(unit=unit)
    mmu.itb.size, mmu.dtb.size = stock.itb.size, stock.dtb.size
    cpu.mmu = mmu
    _fit_predictor(cpu)


def add_apics(processor: Any) -> None:
    """A CPU that takes over gets the APIC of the one before it."""
    for core in processor.get_cores():
        # The class that the CPU makes its APIC from. SimObject would take it for a parameter.
        object.__setattr__(core.get_simobject(), "ArchInterrupts", PerspectiveApic)


def add_hardware(processor: Any, scheme: dict[str, Any]) -> None:
    """`scheme` has every parameter of a PerspectiveUnit. The processor is not yet connected."""
    for cores in _alternatives(processor):
        unit = cores[0].get_simobject().perspective = PerspectiveUnit(**scheme)
        for core in cores:
            _fit(core, unit)
