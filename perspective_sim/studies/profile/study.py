"""perspective profile"""

from dataclasses import dataclass

from perspective_sim.build.store import Input
from perspective_sim.config.scheme_file import files_of_scheme, load_scheme
from perspective_sim.engines.supervisor import Watch
from perspective_sim.options import OfExperiment, count, option
from perspective_sim.studies.profile import runner
from perspective_sim.studies.profile.report import Profile
from perspective_sim.studies.study import Bench, Study


@dataclass(frozen=True, kw_only=True)
class Profiler(OfExperiment, Study):
    NAME = "profile"
    SUMMARY = "Put a scheme's holds and bookkeeping down to functions, lines and data."
    REPORT = Profile

    scheme: str = option("perspective", "a name in configs/schemes/, or a file")
    top: int = option(12, "rows in a table", type=count, metavar="N")

    @classmethod
    def for_sweep(cls) -> None:
        """It needs a workload."""

    def chosen_inputs(self) -> list[Input]:
        machine = self.load_machine().model_dump_json()
        return [*files_of_scheme(self.scheme), self.load_workload().folder, machine]

    def run(self, bench: Bench) -> Profile:
        scheme = load_scheme(self.scheme, bench.kernel)
        plan = self.experiment([scheme])
        watch = Watch(plan.time_limit, progress=lambda status: bench.progress(scheme.name, status))
        return runner.profile(plan, scheme, bench.out, watch, self.top)
