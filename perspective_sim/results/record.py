"""result.json: the measurements of one workload under several schemes, and what made them."""

import json
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Self

from pydantic import AllowInfNan, BaseModel, PositiveFloat, model_validator

from isvgen.document import read_document
from perspective_sim.config.goal import ONE_BOOT, Goal
from perspective_sim.config.reader import Name
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.files import write_whole
from perspective_sim.results.inputs import Inputs
from perspective_sim.results.report import MAX_BYTES

FORMAT = "perspective-result"
VERSION = 1
FILE_NAME = "result.json"
# A counter of the instructions whose cost was estimated from that of others.
SKIPPED = "skipped_instructions"

Cycles = Annotated[PositiveFloat, AllowInfNan(False)]


class Timing(BaseModel):
    """One test under one scheme."""

    cycles: Cycles  # an operation's, by the statistic, as a mean over the boots
    samples: int  # of all boots
    converged: bool  # false if in some boot K-best found no K samples that agree
    counters: dict[str, int]  # summed over all samples and cores
    by_boot: list[Cycles] = []

    @model_validator(mode="after")
    def _has_a_boot(self) -> Self:
        self.by_boot = self.by_boot or [self.cycles]
        return self

    def followed_by(self, later: "Timing") -> "Timing":
        counters, by_boot = Counter(self.counters), self.by_boot + later.by_boot
        counters.update(later.counters)
        return Timing(
            cycles=fmean(by_boot),
            samples=self.samples + later.samples,
            converged=self.converged and later.converged,
            counters=counters,
            by_boot=by_boot,
        )


class Hashes(BaseModel):
    """SHA-256 of each input."""

    kernel: str
    image: str
    view: str | None
    configuration: str
    policy: str | None = None  # of the user's own, as compiled


class SchemeResult(BaseModel):
    # Configuration is kept as plain tables, so that a result outlives changes to its schema.
    definition: dict[str, Any]
    hashes: Hashes | None = None
    error: str | None = None  # if set, the run failed and nothing below is filled in
    tests: dict[Name, Timing] = {}
    totals: dict[str, int] = {}  # the first boot's own figures, the hardware's and the domain's
    output: str | None = None  # of an image's command, in the last run of the first boot
    host_seconds: float = 0  # of all boots, from when the workload was ready
    start_up_seconds: float = 0  # and until then
    trial: str | None = None  # from a sweep: one hash of all that decides these figures

    @property
    def boots(self) -> int:
        return min((len(timing.by_boot) for timing in self.tests.values()), default=0)

    @property
    def baseline(self) -> str:
        """The scheme that its overhead is against."""
        return str(self.definition.get("baseline", UNSAFE))


class Result(BaseModel):
    engine: Name
    engine_version: str
    perspective_version: str
    workload: Name
    size: Name
    command: list[str]  # in the container
    neighbours: list[str] = []  # the names of the workloads that ran beside it
    statistic: str | None = None  # of the workload, which makes one time of a test's samples
    seed: int = 0  # of the first boot. Each further boot has the next.
    goal: Goal = ONE_BOOT
    machine: dict[str, Any]
    schemes: dict[Name, SchemeResult]
    inputs: Inputs = Inputs()

    @property
    def failures(self) -> dict[str, str]:
        return {name: run.error for name, run in self.schemes.items() if run.error}

    def document(self) -> dict[str, Any]:
        return {"format": FORMAT, "version": VERSION, **self.model_dump()}


def save(result: Result, folder: Path) -> None:
    write_whole(folder / FILE_NAME, json.dumps(result.document(), indent=1) + "\n")


def load(folder: Path) -> Result:
    return load_file(folder / FILE_NAME)


def load_file(path: Path) -> Result:
    return read_document(path, Result, FORMAT, VERSION, MAX_BYTES)
