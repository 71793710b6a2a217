"""A scheme is a hardware policy, a kernel, a kind of view, and what it promises to stop."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from perspective_sim.config import reader
from perspective_sim.config.cases import HARMLESS, KINDS_OF_ATTACK, load_cases
from perspective_sim.config.kernel import (
    NO_CHOICE,
    USUAL_COMPILER,
    USUAL_LINUX,
    KernelChoice,
    KernelSpec,
    Pass,
    Profiling,
    Source,
)
from perspective_sim.config.machine import Coverage, Machine
from perspective_sim.config.reader import AnyCase, Name, Section, Word
from perspective_sim.config.rehearsal import Rehearsal
from perspective_sim.errors import InputError

UNSAFE = "unsafe"  # the policy that holds nothing, and the scheme with no defence
WITH_VIEWS = "perspective=on"

Needs = Literal["nothing", "microcode", "new hardware"]


class View(Section):
    isv: Annotated[Literal["dynamic", "pruned", "static", "exact", "empty", "full"], AnyCase]
    dsv: Annotated[Literal["owned", "empty", "full"], AnyCase] = "owned"
    padded: bool = True  # with the alignment between its functions, for a coarse ISV cache
    mapped: bool = False  # the kernel enforces the DSV, by page tables that map nothing else


class Confirmation(Section):
    """What a file in the guest must say, or must not, before the job starts."""

    file: Annotated[str, StringConstraints(pattern=r"^/[!-~]+$")]
    text: Annotated[str, StringConstraints(pattern=r"^[ -~]+$")]
    present: bool = True


class Scheme(Section):
    """Its paths are absolute. `scheme_file.load_scheme` makes one from a file."""

    name: Name
    description: str = ""
    family: Annotated[str, StringConstraints(min_length=1, max_length=100)] = "Others"
    needs: Annotated[Needs, AnyCase] = "nothing"  # of a processor, beyond its policy
    listed: bool = True  # and not a control or a single step
    baseline: Name = UNSAFE  # the scheme that its overhead is against

    policy: Name  # as registered in hw/schemes/, or in the policy's file
    policy_file: str | None = None
    hardware: dict[str, Any] = Field(default_factory=dict)  # on top of the machine's
    parameters: dict[str, int] = Field(default_factory=dict)  # the policy's own, likewise
    # For a machine that leaves it to the scheme. By default, the policy's.
    coverage: Coverage

    linux: str = USUAL_LINUX
    kernel_fragments: list[Source] = Field(default_factory=list)
    kernel_patches: list[Source] = Field(default_factory=list)
    kernel_sources: list[Source] = Field(default_factory=list)
    kernel_compiler: Word = USUAL_COMPILER
    kernel_flags: list[Word] = Field(default_factory=list)
    kernel_plugin: list[Source] = Field(default_factory=list)
    kernel_passes: list[Pass] = Field(default_factory=list)
    kernel_profile: Profiling | None = None
    boot_options: list[Word] = Field(default_factory=list)
    view: View | None = None  # if given, the workload runs in a domain
    confirm: dict[Name, Confirmation] = Field(default_factory=dict)
    rehearsal: Rehearsal | None = None

    # Cases of the leak test, and kinds of case.
    stops: list[Name] = Field(default_factory=list)
    leaks: list[Name] = Field(default_factory=list)
    may_leak: list[Name] = Field(default_factory=list)  # cases that may go either way

    @model_validator(mode="before")
    @classmethod
    def _complete_coverage(cls, table: dict[str, Any]) -> dict[str, Any]:
        """So that a stored definition says what it covered, whatever the defaults become."""
        usual = Coverage.usual_for(str(table.get("policy")).lower())
        return reader.merge({"coverage": usual.model_dump()}, table)

    @model_validator(mode="after")
    def _promises_name_attacks(self) -> Self:
        attacks = [name for name, case in load_cases().items() if case.kind != HARMLESS]
        known = [*attacks, *KINDS_OF_ATTACK]
        for name in (*self.stops, *self.leaks):
            if name not in known:
                raise ValueError(reader.unknown("attack", name, known))
            if name in self.stops and name in self.leaks:
                raise ValueError(f"{name} is in both stops and leaks")
        for name in self.may_leak:
            if name not in attacks:
                raise ValueError(reader.unknown("case", name, attacks))
            if name in (*self.stops, *self.leaks):
                raise ValueError(f"{name} is in may_leak, and also in stops or leaks")
        return self

    # What its file cannot say, and its stored definition does not need.
    _choice: KernelChoice = NO_CHOICE
    _baseline: "Scheme | None" = None

    def bound(self, choice: KernelChoice, baseline: "Scheme | None") -> "Scheme":
        """With the command's choice of kernel, and the scheme that `baseline` stands for."""
        scheme = self.model_copy(update={"baseline": baseline.name if baseline else self.name})
        scheme._choice, scheme._baseline = choice, baseline
        return scheme

    @property
    def choice(self) -> KernelChoice:
        return self._choice

    @property
    def baselines(self) -> list["Scheme"]:
        """`unsafe` first, and its own last."""
        return [*self._baseline.baselines, self._baseline] if self._baseline else []

    @property
    def kernel(self) -> KernelSpec:
        return KernelSpec(
            linux=self.linux,
            fragments=tuple(self.kernel_fragments),
            patches=tuple(map(Path, self.kernel_patches)),
            sources=tuple(map(Path, self.kernel_sources)),
            compiler=self.kernel_compiler,
            flags=tuple(self.kernel_flags),
            plugin=tuple(map(Path, self.kernel_plugin)),
            passes=tuple(self.kernel_passes),
            profiling=self.kernel_profile,
        ).under(self._choice)

    @property
    def kernel_options(self) -> tuple[str, ...]:
        return (*self.boot_options, WITH_VIEWS if self.view else "perspective=off")

    @property
    def maps_its_dsv(self) -> bool:
        return self.view is not None and self.view.mapped

    def machine(self, base: Machine) -> Machine:
        changes = {"hardware": self.hardware, "parameters": self.parameters}
        return base.changed(changes, f"scheme {self.name}").covering(self.coverage)


def with_baselines(schemes: Iterable[Scheme]) -> list[Scheme]:
    """Each scheme once, after those that it is held against."""
    given = list(schemes)
    # The user's own `unsafe` takes the place of ours.
    own_unsafe = next((scheme for scheme in given if scheme.name == UNSAFE), None)
    by_name: dict[str, Scheme] = {}
    for scheme in given:
        baselines = [own_unsafe or b if b.name == UNSAFE else b for b in scheme.baselines]
        for each in (*baselines, scheme):
            if by_name.setdefault(each.name, each) != each:
                raise InputError(f"two different schemes are named {each.name}")
    return list(by_name.values())
