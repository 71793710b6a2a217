"""result.json: the measurements of one workload under several schemes, and what made them."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import AllowInfNan, BaseModel, PositiveFloat

from isvgen.document import read_document
from perspective_sim.config.reader import Name
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.files import write_whole
from perspective_sim.results.report import MAX_BYTES

FORMAT = "perspective-result"
VERSION = 1
FILE_NAME = "result.json"


class Timing(BaseModel):
    """One test under one scheme."""

    cycles: Annotated[PositiveFloat, AllowInfNan(False)]  # an operation's, by the statistic
    samples: int
    converged: bool  # false if K-best found no K samples that agree
    counters: dict[str, int]  # summed over all samples and cores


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
    totals: dict[str, int] = {}  # the whole run's, the hardware's and the domain's own figures
    host_seconds: float = 0
    trial: str | None = None  # from a sweep: one hash of all that decides these figures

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
    statistic: str | None = None  # of the workload, which makes one time of a test's samples
    seed: int = 0  # of the guest's memory layout
    machine: dict[str, Any]
    schemes: dict[Name, SchemeResult]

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
