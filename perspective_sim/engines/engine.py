"""What experiments and studies ask of an engine, and what they get back."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from perspective_sim.build import policies
from perspective_sim.build.store import Input, digest, file_hash
from perspective_sim.config.machine import Machine
from perspective_sim.config.scheme import Scheme
from perspective_sim.engines.observation import Compare, Observation, Play
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.guest.console import FILE_NAME, Console
from perspective_sim.guest.job import Guest

Output = TypeVar("Output")
Observations = dict[str, Observation]  # by the name of a play


@dataclass(frozen=True)
class Trial:
    """One guest on one machine."""

    guest: Guest
    machine: Machine
    policy: str | None  # None for a core without the hardware
    out: Path  # for the console and the simulator's own files
    library: Path | None = None  # that has the policy, unless it is one of hw/schemes/
    sampled: bool = False  # the engine may estimate a long run from parts of it

    @classmethod
    def under(cls, scheme: Scheme, guest: Guest, machine: Machine, out: Path) -> "Trial":
        return cls(guest, scheme.machine(machine), scheme.policy, out, policies.library_of(scheme))

    def __post_init__(self) -> None:
        # Trials that differ only in what their policy ignores are then equal, and run once.
        fitted = policies.fitted(self.machine, self.policy, self.library)
        object.__setattr__(self, "machine", fitted)

    @property
    def policy_inputs(self) -> list[Input]:
        """For a key."""
        return [str(self.policy), self.library or ""]

    @property
    def console(self) -> Console:
        return Console(self.out / FILE_NAME)

    def output(self) -> str | None:
        """Of its program, once it has run."""
        return self.console.output() if self.guest.keeps_output else None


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
    start_up_seconds: float = 0  # likewise, until the workload was ready
    host_megabytes: int | None = None  # at the peak, if the engine knows
    output: str | None = None  # of an image's command, if that saw the simulated clock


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
    def slowdown(self) -> float:
        """Roughly how many times as long as the qemu engine it takes."""

    @property
    def fingerprint(self) -> str:
        """A hash of all that decides a measurement, but for the trial."""

    def require_support(self, machine: Machine) -> None:
        """Raise InputError if this engine cannot simulate the machine."""

    def runs_together(self, first: Trial, second: Trial) -> bool:
        """Whether one run of the guest can serve both."""

    def measure_together(self, trials: Sequence[Trial], watch: Watch) -> list[Measurement]:
        """One for each trial. Raise RunError unless the guest's job succeeds."""

    def observe_together(
        self, trials: Sequence[Trial], plays: Mapping[str, Play], watch: Watch
    ) -> list[Observations]:
        """For each trial. A play leaves its traces in a folder of its name, in the trial's."""

    def comparing(self, trial: Trial, watch: Watch) -> AbstractContextManager[Compare]:
        """Every run of a program starts from the same state of the simulated core."""


hash_of_built = cache(file_hash)  # what is in the cache never changes


def key_of(engine: Engine, trial: Trial) -> str:
    """A hash of all that decides what the engine makes of the trial."""
    guest = trial.guest
    files = map(hash_of_built, (guest.kernel.vmlinux, guest.initramfs, guest.payload))
    hardware = (trial.machine.model_dump_json(), *trial.policy_inputs)
    run = repr((guest.command_line(0), guest.seed, trial.sampled))
    return digest([engine.fingerprint, *files, run, *hardware])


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
