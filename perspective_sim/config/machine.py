"""The simulated machine: configs/machines/."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from perspective_sim.config import reader
from perspective_sim.config.reader import AnyCase, Section
from perspective_sim.errors import InputError
from perspective_sim.paths import CONFIGS

LINE_BYTES = 64
LEAST_MEMORY_MB = 512

# The value of a setting that the machine leaves to each scheme.
BY_SCHEME = "scheme"

# What the ISV granule "auto" leaves in an entry.
USUAL_ISV_DATA_BITS = 32

Count = Annotated[int, Field(gt=0, le=1 << 20)]


def _require_power_of_two(what: str, value: float) -> None:
    if value < 1 or value != 1 << (int(value).bit_length() - 1):
        nearest = 2 ** max(0, round(math.log2(value)))
        raise ValueError(f"{what} must be a power of two, and is {value:g}; try {nearest}")


class Core(Section):
    count: int = Field(ge=2, le=8)  # servers and their clients take a core each
    clock_mhz: Count
    width: int = Field(gt=0, le=12)
    rob_entries: Count
    iq_entries: Count
    lq_entries: Count
    sq_entries: Count
    btb_entries: Count
    ras_entries: Count
    tlb_entries: Count
    store_set_entries: Count = 1 << 20

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        _require_power_of_two("count", self.count)
        _require_power_of_two("btb_entries", self.btb_entries)
        _require_power_of_two("store_set_entries", self.store_set_entries)
        return self


class Cache(Section):
    size_kb: Count
    ways: Count
    latency_cycles: int = Field(ge=2, le=1000)

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        _require_power_of_two("the number of sets", self.size_kb * 1024 / LINE_BYTES / self.ways)
        return self


class Memory(Section):
    caches: Annotated[Literal["ruby", "classic"], AnyCase]
    prefetch: bool
    size_mb: int = Field(ge=LEAST_MEMORY_MB, le=3072)
    latency_ns: Count


InstructionCycles = Annotated[int, Field(ge=0, le=20_000)]


class Mitigations(Section):
    """What Linux's own mitigations cost: struct Mitigations of hw/mitigations.hh."""

    tagged_tlbs: bool = False
    cr3_cycles: InstructionCycles = 0
    verw_cycles: InstructionCycles = 610
    lfence_cycles: InstructionCycles = 0
    ibpb_cycles: InstructionCycles = 5573
    spec_ctrl_cycles: InstructionCycles = 500


class Hardware(Section):
    """What Perspective adds to each core: struct Settings of hw/settings.hh."""

    threat_model: Annotated[Literal["scheme", "spectre", "bypass", "futuristic"], AnyCase]
    transmitters: Annotated[Literal["scheme", "loads", "memory"], AnyCase]
    scope: Annotated[Literal["kernel", "all"], AnyCase]
    isv_entries: Count
    isv_ways: Count
    isv_entry_reach: int = Field(ge=8, le=32768)
    dsv_entries: Count
    dsv_ways: Count
    refill_slots: int = Field(gt=0, le=64)
    invalidate_cycles: int = Field(ge=0, le=100_000)
    ideal_caches: bool
    isv_granule: Count | Annotated[Literal["auto"], AnyCase] = 1
    dsv_entry_pages: int = Field(default=1, gt=0, le=64)
    enhanced_ibrs: bool = False  # which kind of IBRS the core has

    @property
    def granule_bytes(self) -> int:
        if self.isv_granule != "auto":
            return self.isv_granule
        granule = self.isv_entry_reach // USUAL_ISV_DATA_BITS
        return granule if granule >= 8 else 1

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        _require_power_of_two("isv_entries / isv_ways", self.isv_entries / self.isv_ways)
        _require_power_of_two("dsv_entries / dsv_ways", self.dsv_entries / self.dsv_ways)
        _require_power_of_two("isv_entry_reach", self.isv_entry_reach)
        _require_power_of_two("isv_granule", self.granule_bytes)
        _require_power_of_two("dsv_entry_pages", self.dsv_entry_pages)
        if 1 < self.granule_bytes < 8 or self.granule_bytes > self.isv_entry_reach:
            raise ValueError("isv_granule must be 1, or from 8 to isv_entry_reach")
        return self


class Coverage(Section):
    """Which speculation a defence waits out, and which accesses it holds meanwhile."""

    threat_model: Annotated[Literal["spectre", "bypass", "futuristic"], AnyCase]
    transmitters: Annotated[Literal["loads", "memory"], AnyCase]

    @classmethod
    def usual_for(cls, policy: str | None) -> Self:
        """Views must stop every planted attack. The other defences' papers hold only loads."""
        if policy == "perspective":
            return cls(threat_model="bypass", transmitters="memory")
        return cls(threat_model="spectre", transmitters="loads")


class Machine(Section):
    core: Core
    l1i: Cache
    l1d: Cache
    l2: Cache
    memory: Memory
    mitigations: Mitigations = Mitigations()
    hardware: Hardware
    parameters: dict[str, int] = Field(default_factory=dict)  # for the policies that declare them

    def changed(self, changes: reader.Table, source: object) -> "Machine":
        return reader.validate(Machine, reader.merge(self.model_dump(), changes), source)

    def covering(self, coverage: Coverage) -> "Machine":
        """With that coverage wherever this machine leaves the choice to the scheme, and so
        with every setting as the hardware takes it."""
        chosen = {key: value for key, value in coverage if getattr(self.hardware, key) == BY_SCHEME}
        chosen["isv_granule"] = self.hardware.granule_bytes
        return self.model_copy(update={"hardware": self.hardware.model_copy(update=chosen)})


def _parse_setting(setting: str) -> reader.Table:
    key, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"{setting!r} should look like hardware.isv_entries=256")
    word = value.strip().lower()
    quoted = word.isalpha() and word not in ("true", "false")
    return reader.parse(f"{key} = {word!r}" if quoted else f"{key} = {word}", repr(setting))


def built_in_machines() -> dict[str, Path]:
    return reader.files_in(CONFIGS / "machines")


def load_machine(name: str = "paper", settings: Sequence[str] = ()) -> Machine:
    """A built-in machine or a file, with settings such as "l2.ways=8" on top."""
    built_in = built_in_machines()
    path = reader.locate("machine", name, built_in)
    table: reader.Table = {}
    for _, changes in reader.lineage("machine", path, built_in):
        table = reader.merge(table, changes)
    for setting in settings:
        table = reader.merge(table, _parse_setting(setting))
    return reader.validate(Machine, table, " with ".join([str(path), *settings]))
