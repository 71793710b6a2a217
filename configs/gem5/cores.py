"""The out-of-order CPUs, with Perspective's hardware."""

from typing import Any

import m5.objects
from gem5.components.perspective.scheme import add_apics, add_hardware
from gem5.components.processors.base_cpu_core import BaseCPUCore
from gem5.components.processors.base_cpu_processor import BaseCPUProcessor
from gem5.isas import ISA
from m5.objects import LTAGE, X86O3CPU, BranchPredictor, PerspectiveMMU

STAGE_WIDTHS = ("fetch", "decode", "rename", "dispatch", "issue", "wb", "commit", "squash")
SPARE_REGISTERS = 64  # beyond one for each ROB entry: gem5's default, at the paper's ROB size


def _branch_predictor(core: dict[str, int]) -> Any:
    # gem5 drops two address bits by default, as if instructions were aligned. x86's are not.
    if "conditionalBranchPred" in BranchPredictor._params:
        predictor = BranchPredictor(conditionalBranchPred=LTAGE(), instShiftAmt=0)
    else:
        predictor = LTAGE(instShiftAmt=0)
    predictor.indirectBranchPred.instShiftAmt = 0
    predictor.btb.numEntries = core["btb_entries"]
    predictor.ras.numEntries = core["ras_entries"]
    return predictor


def _out_of_order(index: int, core: dict[str, int]) -> Any:
    cpu = X86O3CPU(
        cpu_id=index,
        numROBEntries=core["rob_entries"],
        branchPred=_branch_predictor(core),
        LQEntries=core["lq_entries"],
        SQEntries=core["sq_entries"],
        SSITSize=str(core["store_set_entries"]),  # a MemorySize in some releases
        numPhysIntRegs=core["rob_entries"] + SPARE_REGISTERS,
        numPhysFloatRegs=core["rob_entries"] + SPARE_REGISTERS,
        **{f"{stage}Width": core["width"] for stage in STAGE_WIDTHS},
    )
    if "instQueues" in X86O3CPU._params:
        cpu.instQueues = [m5.objects.IQUnit(numEntries=core["iq_entries"])]
    else:
        cpu.numIQEntries = core["iq_entries"]
    cpu.mmu.itb.size = cpu.mmu.dtb.size = core["tlb_entries"]
    return cpu


def make_processor(spec: dict[str, Any]) -> Any:
    core = spec["machine"]["core"]
    cpus = [_out_of_order(index, core) for index in range(core["count"])]
    processor = BaseCPUProcessor([BaseCPUCore(cpu, ISA.X86) for cpu in cpus])
    if not spec["stock_apic"]:
        add_apics(processor)
    if spec["scheme"] is not None:
        add_hardware(processor, spec["scheme"])
    return processor


def view_units(board: Any) -> list[Any]:
    """One for each core, or none if the CPUs are stock."""
    cpus = (core.get_simobject() for core in board.get_processor().get_cores())
    return [cpu.perspective for cpu in cpus if isinstance(cpu.mmu, PerspectiveMMU)]
