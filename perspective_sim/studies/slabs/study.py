"""perspective slab-study"""

from dataclasses import dataclass

from perspective_sim.build import qemu
from perspective_sim.config.machine import load_machine
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.options import (
    OfWorkloads,
    size_option,
    workloads_named,
)
from perspective_sim.studies.slabs.measure import measure
from perspective_sim.studies.slabs.report import SlabReport
from perspective_sim.studies.study import Bench, Study


@dataclass(frozen=True, kw_only=True)
class SlabStudy(OfWorkloads, Study):
    NAME = "slab-study"
    SUMMARY = "Measure the memory that the secure slab wastes, and how often slabs change owner."
    REPORT = SlabReport

    size: str = size_option("trace")

    def run(self, bench: Bench) -> SlabReport:
        workloads, out = workloads_named(self.workloads), bench.out
        minutes = max(each.size(self.size).time_limit_minutes for each in workloads.values())
        found = bench.pool(self, 60 * minutes).run(
            workloads,
            lambda name, watch: measure(
                workloads[name], self.size, bench.kernel, out / name, watch
            ),
            failed=lambda outcome: outcome.error,
        )
        return SlabReport(
            engine=QemuEngine.name,
            engine_version=qemu.get().version(),
            machine=load_machine().model_dump(),
            size=self.size,
            workloads=found,
        )
