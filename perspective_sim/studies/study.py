"""What a study is: an experiment that is not the timing of a workload."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from perspective_sim.build.store import Input
from perspective_sim.config.kernel import KernelChoice
from perspective_sim.engines.parallel import Pool, Progress
from perspective_sim.options import Parallel
from perspective_sim.results.folder import ResultFolder
from perspective_sim.results.report import Report


@dataclass(frozen=True)
class Bench:
    """What a command or a sweep gives a study to work with."""

    folder: ResultFolder
    kernel: KernelChoice
    progress: Progress

    @cached_property
    def out(self) -> Path:
        """Where its logs and further files go."""
        return self.folder.begin().absolute()

    def pool(self, chosen: Parallel, usual_seconds: float) -> Pool:
        return Pool(chosen.time_limit or usual_seconds, chosen.jobs, self.progress)

    def save(self, report: Report) -> Path:
        """Gives the folder in which it is."""
        report.save(self.out)
        return self.folder.finish(failed=report.failed())


@dataclass(frozen=True)
class Printout:
    """An answer that is not kept."""

    data: object
    text: str


@dataclass(frozen=True, kw_only=True)
class Study(ABC):
    """Its fields are its options. Listing it in `registry` gives it a command, and a place in
    sweeps, in `report` and in `load`."""

    NAME: ClassVar[str]
    GROUP: ClassVar[str | None] = None  # of commands, as in `perspective isv survey`
    SUMMARY: ClassVar[str]
    REPORT: ClassVar[type[Report]]

    @classmethod
    def for_sweep(cls) -> Self | None:
        """None if it has no settings that suit every sweep."""
        return cls()

    def chosen_inputs(self) -> list[Input]:
        """What a sweep's file has chosen for it. If any of that changes, the study runs again."""
        return []

    @abstractmethod
    def run(self, bench: Bench) -> Report | Printout:
        """A run that fails is in the report, and stops no other."""
