"""What an experiment asks of an engine, and what it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from perspective_sim.build import policies
from perspective_sim.config.machine import Machine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.guest.console import Console
from perspective_sim.guest.job import Guest

Output = TypeVar("Output")


@dataclass(frozen=True)
class Trial:
    """One guest on one machine."""

    guest: Guest
    machine: Machine
    policy: str | None  # as registered in hw/schemes/; None for a core without the hardware
    out: Path  # for the console and the simulator's own files

    def __post_init__(self) -> None:
        # Trials that differ only in what their policy ignores are then equal, and run once.
        object.__setattr__(self, "machine", policies.fitted(self.machine, self.policy))

    @property
    def console(self) -> Console:
        return Console(self.out / "console.txt")


class Region(BaseModel):
    """All that ran between the begin and end markers of one id."""

    samples: list[int]  # cycles
    counters: dict[str, int]  # "instructions" and those of hw/counters.hh, over all cores


class Measurement(BaseModel):
    regions: dict[int, Region]
    hardware: dict[str, int]  # facts about the configured hardware, such as bits an entry
    # For the whole of the detailed simulation, inside regions or not:
    cycles: int
    instructions: int
    counters: dict[str, int]
    host_seconds: float  # of CPU time
    host_megabytes: int | None = None  # at the peak, if the engine knows


def read_output(kind: type[Output], text: str) -> Output:
    """What a simulator wrote, as JSON."""
    try:
        return TypeAdapter(kind).validate_json(text)
    except ValidationError as error:
        raise RunError("the simulator's output is cut short, as on a full disk") from error


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """A hash of all that decides a measurement, but for the trial."""

    def require_support(self, machine: Machine) -> None:
        """Raise InputError if this engine cannot simulate the machine."""

    def runs_together(self, first: Trial, second: Trial) -> bool:
        """Whether one run of the guest can serve both."""

    def measure_together(self, trials: Sequence[Trial], watch: Watch) -> list[Measurement]:
        """One for each trial. Raise RunError unless the guest's job succeeds."""


def groups_of(engine: Engine, trials: Mapping[str, Trial]) -> dict[str, list[str]]:
    """The names of the trials that each run of the guest serves, by a label for that run."""
    groups: list[list[str]] = []
    for name, trial in trials.items():
        shared = [group for group in groups if engine.runs_together(trials[group[0]], trial)]
        if shared:
            shared[0].append(name)
        else:
            groups.append([name])
    return {", ".join(names): names for names in groups}
