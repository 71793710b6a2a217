"""perspective leak-test"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from perspective_sim.build.kernel.source import release_of
from perspective_sim.build.store import Input
from perspective_sim.config import reader
from perspective_sim.config.cases import load_cases
from perspective_sim.config.kernel import USUAL_LINUX
from perspective_sim.config.scheme_file import files_of_scheme, load_scheme
from perspective_sim.errors import InputError
from perspective_sim.options import (
    OnEngine,
    engine_option,
    list_option,
    machine_option,
    option,
    schemes_option,
)
from perspective_sim.studies.leaks import replay, runner
from perspective_sim.studies.leaks.matrix import Matrix
from perspective_sim.studies.study import Bench, Study

TUNED = "perspective-tuned"  # which no port to another release can run
DEFAULT_SCHEMES = (
    "spot",
    "spot-nopti",
    "fence",
    "dom",
    "stt",
    "control-open",
    "dsv-only",
    "perspective",
    "perspective-literal",
    "perspective-weak",
    "perspective-static",
    "perspective++",
    TUNED,
)
# A saved case brings its own code and views, so only the hardware tells schemes apart.
REPLAYED_SCHEMES = ("fence", "dom", "stt", "perspective", "perspective-weak")
TIME_LIMIT_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class LeakTest(OnEngine, Study):
    NAME = "leak-test"
    SUMMARY = "Attack planted gadgets in the simulated guest, and show which schemes stop which."
    REPORT = Matrix

    engine: str = engine_option("gem5")
    machine: str = machine_option("paper-classic")
    scheme: Sequence[str] = schemes_option(DEFAULT_SCHEMES)
    case: Sequence[str] = list_option("only these cases, or files that leak-fuzz has saved")
    keep_traces: bool = option(False, "keep what the engine saw of each case", action="store_true")
    resume: bool = option(False, "keep the schemes that have already ended", action="store_true")

    @classmethod
    def for_sweep(cls) -> Self:
        return cls(resume=True)

    def chosen_inputs(self) -> list[Input]:
        return [file for scheme in self.scheme for file in files_of_scheme(scheme)]

    def _replay(self, bench: Bench) -> Matrix:
        if planted := [name for name in self.case if name.lower() in load_cases()]:
            raise InputError(
                f"{planted[0]} is a planted case: replay saved ones in a run of their own"
            )
        programs = replay.load_all(self.case)
        names = REPLAYED_SCHEMES if self.scheme is DEFAULT_SCHEMES else self.scheme
        schemes = [load_scheme(name, bench.kernel) for name in names]
        machine, engine = self.load_machine(), self.load_engine()
        pool = bench.pool(self, TIME_LIMIT_SECONDS)
        return replay.run(engine, programs, schemes, machine, bench.out, pool)

    def run(self, bench: Bench) -> Matrix:
        if any("/" in name or name.lower().endswith(".json") for name in self.case):
            return self._replay(bench)
        cases = reader.pick("case", self.case or load_cases(), load_cases())
        names = list(self.scheme)
        is_port = release_of(bench.kernel.linux or USUAL_LINUX) != USUAL_LINUX
        if is_port and names == list(DEFAULT_SCHEMES):
            names.remove(TUNED)
        schemes = [load_scheme(name, bench.kernel) for name in names]
        machine, engine = self.load_machine(), self.load_engine()
        return runner.run(
            engine,
            cases,
            schemes,
            machine,
            bench.out,
            bench.pool(self, TIME_LIMIT_SECONDS),
            keep_traces=self.keep_traces,
            resume_from=bench.folder.path if self.resume else None,
        )
