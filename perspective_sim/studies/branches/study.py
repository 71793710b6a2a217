"""perspective branches"""

from collections.abc import Sequence
from dataclasses import dataclass

from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import with_baselines
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.options import Parallel, option, schemes_option, size_option
from perspective_sim.studies.branches.measure import measure
from perspective_sim.studies.branches.report import BranchReport
from perspective_sim.studies.study import Bench, Study


@dataclass(frozen=True, kw_only=True)
class BranchStudy(Parallel, Study):
    NAME = "branches"
    SUMMARY = "Count a booted kernel's indirect branches and returns, and list the unprotected."
    REPORT = BranchReport

    workload: str = option("lebench", "whose runs of them are counted", nargs="?")
    scheme: Sequence[str] = schemes_option(("spot-nopti",))
    size: str = size_option("quick")

    def run(self, bench: Bench) -> BranchReport:
        chosen = with_baselines(load_scheme(name, bench.kernel) for name in self.scheme)
        schemes, workload = {each.name: each for each in chosen}, load_workload(self.workload)
        size, out, engine = workload.size(self.size), bench.out, QemuEngine()
        found = bench.pool(self, 60 * size.time_limit_minutes).run(
            schemes,
            lambda name, watch: measure(schemes[name], workload, size, out / name, watch),
            failed=lambda outcome: outcome.error,
        )
        return BranchReport(
            engine=engine.name,
            engine_version=engine.version,
            machine=load_machine().model_dump(),
            workload=workload.name,
            size=self.size,
            schemes=found,
        )
