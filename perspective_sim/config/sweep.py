"""A sweep: configs/sweeps/. Its parts are grids of workloads, seeds and machine parameters."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt
from pydantic.json_schema import SkipJsonSchema

from perspective_sim.config import reader
from perspective_sim.config.kernel import NO_CHOICE, KernelChoice
from perspective_sim.config.reader import Name, Section, Table
from perspective_sim.errors import InputError
from perspective_sim.paths import CONFIGS

ONLY_PART = "main"


class Part(Section):
    workloads: list[str] = Field(min_length=1)
    schemes: list[str] = Field(min_length=1)
    engine: Name = "qemu"
    size: Name = "quick"
    tests: list[str] = Field(default_factory=list)
    machine: str = "paper"
    seeds: list[Annotated[int, Field(ge=0, lt=1 << 32)]] = Field(default=[0], min_length=1)
    axes: dict[str, Any] = Field(default_factory=dict)  # shaped like a machine file


class Slurm(Section):
    partition: Name | None = None
    account: Name | None = None
    memory_gb: PositiveInt = 4
    minutes: PositiveInt | None = None  # else what the time limits of the workloads allow


class Sweep(Section):
    name: Name
    folder: SkipJsonSchema[Path]  # which its paths start from
    kernel: SkipJsonSchema[KernelChoice] = NO_CHOICE  # the command's, and not the file's
    description: str = ""
    parts: dict[Name, Part] = Field(min_length=1)
    studies: list[Name] = Field(default_factory=list)
    slurm: Slurm = Slurm()


def axes_of(table: Table, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each dotted key with its values. A single value is an axis of one."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from axes_of(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if isinstance(value, list) else [value]


def load_sweep(name: str, choice: KernelChoice = NO_CHOICE) -> Sweep:
    """One of configs/sweeps/, or a file. A part's keys at the top hold for every part."""
    path = reader.locate("sweep", name, reader.files_in(CONFIGS / "sweeps"))
    table = reader.read(path)
    shared = {key: table.pop(key) for key in Part.model_fields if key in table}
    parts = table.get("parts", {ONLY_PART: {}})
    if not isinstance(parts, dict) or not all(isinstance(part, dict) for part in parts.values()):
        raise InputError(f"{path}: each part is a table, as in [parts.servers]")
    table["parts"] = {part: reader.merge(shared, own) for part, own in parts.items()}
    given = {"folder": path.parent, "kernel": choice}
    if taken := sorted(given.keys() & table.keys()):
        raise InputError(f"{path}: unknown key {taken[0]!r}")
    return reader.validate(Sweep, {"name": path.stem, **table, **given}, path)
