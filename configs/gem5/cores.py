"""The out-of-order CPUs, with Perspective's hardware."""

from typing import Any

from gem5.components.processors.base_cpu_core import BaseCPUCore
from gem5.components.processors.base_cpu_processor import BaseCPUProcessor
from gem5.isas import ISA
from m5.objects import LTAGE, X86O3CPU, PerspectiveMMU, PerspectiveUnit

STAGE_WIDTHS = ("fetch", "decode", "rename", "dispatch", "issue", "wb", "commit", "squash")
SPARE_REGISTERS = 64  # beyond one for each ROB entry: gem5's default, at the paper's ROB size


def _out_of_order(index: int, core: dict[str, int]) -> Any:
    cpu = X86O3CPU(
        cpu_id=index,
        numROBEntries=core["rob_entries"],
        numIQEntries=core["iq_entries"],
        LQEntries=core["lq_entries"],
        SQEntries=core["sq_entries"],
        SSITSize=core["store_set_entries"],
        numPhysIntRegs=core["rob_entries"] + SPARE_REGISTERS,
        numPhysFloatRegs=core["rob_entries"] + SPARE_REGISTERS,
        **{f"{stage}Width": core["width"] for stage in STAGE_WIDTHS},
    )
    # gem5 drops two address bits by default, as if instructions were aligned. x86's are not.
    predictor = cpu.branchPred = LTAGE(instShiftAmt=0)
    predictor.indirectBranchPred.instShiftAmt = 0
    predictor.btb.numEntries = core["btb_entries"]
    predictor.ras.numEntries = core["ras_entries"]
    return cpu


def _view_unit(spec: dict[str, Any]) -> Any:
    machine = spec["machine"]
    return PerspectiveUnit(
        scheme=spec["policy"],
        library=spec["library"],
        parameter_names=list(machine["parameters"]),
        parameter_values=list(machine["parameters"].values()),
        **machine["hardware"],
    )


def make_processor(spec: dict[str, Any]) -> Any:
    core = spec["machine"]["core"]
    cpus = []
    for index in range(core["count"]):
        cpu = _out_of_order(index, core)
        if spec["policy"] is not None:
            cpu.perspective = _view_unit(spec)
            cpu.mmu = PerspectiveMMU(unit=cpu.perspective)
        cpu.mmu.itb.size = cpu.mmu.dtb.size = core["tlb_entries"]
        cpus.append(cpu)
    return BaseCPUProcessor([BaseCPUCore(cpu, ISA.X86) for cpu in cpus])


def view_units(board: Any) -> list[Any]:
    """One for each core, or none if the CPUs are stock."""
    cpus = (core.get_simobject() for core in board.get_processor().get_cores())
    return [cpu.perspective for cpu in cpus if isinstance(cpu.mmu, PerspectiveMMU)]


def show_l1d(board: Any, caches: list[Any]) -> None:
    """Let each core's scheme ask whether an access would hit."""
    for core, cache in zip(board.get_processor().get_cores(), caches, strict=True):
        if isinstance(mmu := core.get_simobject().mmu, PerspectiveMMU):
            mmu.l1d = cache
