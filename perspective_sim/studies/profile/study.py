"""perspective profile"""

from dataclasses import dataclass

from perspective_sim.config.scheme_file import load_scheme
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

    def run(self, bench: Bench) -> Profile:
        scheme = load_scheme(self.scheme, bench.kernel)
        plan = self.experiment([scheme])
        watch = Watch(plan.time_limit, progress=lambda status: bench.progress(scheme.name, status))
        return runner.profile(plan, scheme, bench.out, watch, self.top)
