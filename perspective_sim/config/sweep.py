"""A sweep: configs/sweeps/. Its parts are grids of workloads, seeds and machine parameters."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, model_validator
from pydantic.json_schema import SkipJsonSchema

from perspective_sim.config import reader
from perspective_sim.config.goal import ONE_BOOT, Goal
from perspective_sim.config.kernel import NO_CHOICE, KernelChoice
from perspective_sim.config.reader import Name, Section, Table
from perspective_sim.errors import InputError
from perspective_sim.paths import CONFIGS

ONLY_PART = "main"
PROFILES = "profiles"  # their folder

Seed = Annotated[int, Field(ge=0, lt=1 << 32)]


class Part(Goal):
    workloads: list[str] = Field(min_length=1)
    schemes: list[str] = Field(min_length=1)
    engine: Name = "qemu"
    size: Name | None = None
    tests: list[str] = Field(default_factory=list)
    neighbours: list[str] = Field(default_factory=list)  # as --neighbour takes them
    machine: str = "paper"
    whole: bool = False  # time every instruction, and sample nothing
    seeds: Annotated[list[Seed], Field(min_length=1)] | None = None  # each a point of one boot
    axes: dict[str, Any] = Field(default_factory=dict)  # shaped like a machine file

    @model_validator(mode="after")
    def _has_seeds_or_a_goal(self) -> Self:
        if self.seeds and (self.precision or self.budget or self.boots):
            raise ValueError("each seed is one boot, so leave out precision, budget and boots")
        return self

    @property
    def goal(self) -> Goal:
        if self.seeds:
            return ONE_BOOT
        return Goal(precision=self.precision, budget=self.budget, boots=self.boots)

    def aiming_at(self, goal: Goal) -> "Part":
        """What that goal sets takes the place of this part's own, unless this names its seeds."""
        if self.seeds or goal == Goal():
            return self
        given = goal.model_dump() if goal.boots else goal.model_dump(exclude_none=True)
        return self.model_copy(update={"boots": None} | given)


class Profiles(Section):
    workloads: list[str] = Field(min_length=1)
    scheme: str = "perspective"
    machine: str = "paper"


class Slurm(Section):
    partition: Name | None = None
    account: Name | None = None
    memory_gb: PositiveInt = 4
    minutes: PositiveInt | None = None  # else what the time limits of the workloads allow


class Sweep(Section):
    name: Name
    folder: SkipJsonSchema[Path]  # which its paths start from
    kernel: SkipJsonSchema[KernelChoice] = NO_CHOICE  # the command's, and not the file's
    gem5: SkipJsonSchema[str | None] = None  # likewise
    description: str = ""
    parts: dict[Name, Part] = Field(min_length=1)
    studies: list[Name] = Field(default_factory=list)
    leak_schemes: list[str] = Field(default_factory=list)  # for leak-test, in place of its own
    profiles: list[Profiles] = Field(default_factory=list)
    engine: Name = "qemu"  # of the parts that name none, and of the studies that take one
    slurm: Slurm = Slurm()

    def located(self, word: str) -> str:
        """A name as it is, or a path from the file's folder."""
        return str(self.folder.absolute() / word) if reader.is_path(word) else word

    def aiming_at(self, goal: Goal) -> "Sweep":
        parts = {name: part.aiming_at(goal) for name, part in self.parts.items()}
        return self.model_copy(update={"parts": parts})


def axes_of(table: Table, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each dotted key with its values. A single value is an axis of one."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from axes_of(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if isinstance(value, list) else [value]


def _inheriting(shared: Table, own: Table) -> Table:
    """A part that says how often to boot in one way inherits none of the other ways."""
    ways = [{"seeds"}, {"boots"}, {"precision", "budget"}]
    if any(way & own.keys() for way in ways):
        others = {key for way in ways if way.isdisjoint(own) for key in way}
        shared = {key: value for key, value in shared.items() if key not in others}
    return reader.merge(shared, own)


def load_sweep(name: str, choice: KernelChoice = NO_CHOICE, gem5: str | None = None) -> Sweep:
    """One of configs/sweeps/, or a file. A part's keys at the top hold for every part."""
    path = reader.locate("sweep", name, reader.files_in(CONFIGS / "sweeps"))
    table = reader.read(path)
    shared = {key: table.pop(key) for key in Part.model_fields if key in table}
    if "engine" in shared:
        table["engine"] = shared["engine"]
    parts = table.get("parts", {ONLY_PART: {}})
    if not isinstance(parts, dict) or not all(isinstance(part, dict) for part in parts.values()):
        raise InputError(f"{path}: each part is a table, as in [parts.servers]")
    table["parts"] = {part: _inheriting(shared, own) for part, own in parts.items()}
    given = {"folder": path.parent, "kernel": choice, "gem5": gem5}
    if taken := sorted(given.keys() & table.keys()):
        raise InputError(f"{path}: unknown key {taken[0]!r}")
    return reader.validate(Sweep, {"name": path.stem, **table, **given}, path)
