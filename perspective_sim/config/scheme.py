"""A scheme is a hardware policy, a kernel with its boot options, and a kind of view."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, model_validator

from perspective_sim.config import reader
from perspective_sim.config.machine import Coverage, Machine
from perspective_sim.config.reader import AnyCase, Section
from perspective_sim.errors import InputError
from perspective_sim.paths import CONFIGS

BASELINE = "unsafe"

# Names become folders, table headings and spreadsheet cells.
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_.+-]{0,63}$"), AnyCase]
BootOption = Annotated[str, StringConstraints(pattern=r"^[!-~]+$")]


class View(Section):
    isv: Annotated[Literal["dynamic", "pruned", "static", "exact", "empty", "full"], AnyCase]
    dsv: Annotated[Literal["owned", "empty", "full"], AnyCase] = "owned"
    padded: bool = False  # with the alignment between its functions, for a coarse ISV cache


class Confirmation(Section):
    """What a file in the guest must say, or must not, before the job starts."""

    file: Annotated[str, StringConstraints(pattern=r"^/[!-~]+$")]
    text: Annotated[str, StringConstraints(pattern=r"^[ -~]+$")]
    present: bool = True


class Scheme(Section):
    name: Name
    description: str = ""
    policy: Name  # as registered in hw/schemes/
    kernel_fragments: list[Name] = Field(default_factory=list)
    boot_options: list[BootOption] = Field(default_factory=list)
    view: View | None = None  # if given, the workload runs in a domain
    hardware: dict[str, Any] = Field(default_factory=dict)  # on top of the machine's
    parameters: dict[str, int] = Field(default_factory=dict)  # the policy's own, likewise
    # For a machine that leaves it to the scheme. By default, the policy's.
    coverage: Coverage
    confirm: dict[Name, Confirmation] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _complete_coverage(cls, table: dict[str, Any]) -> dict[str, Any]:
        """So that a stored definition says what it covered, whatever the defaults become."""
        usual = Coverage.usual_for(str(table.get("policy")).lower())
        return reader.merge({"coverage": usual.model_dump()}, table)

    @property
    def kernel_options(self) -> tuple[str, ...]:
        return (*self.boot_options, "perspective=on" if self.view else "perspective=off")

    def machine(self, base: Machine) -> Machine:
        changes = {"hardware": self.hardware, "parameters": self.parameters}
        return base.changed(changes, f"scheme {self.name}").covering(self.coverage)


def load_scheme(name: str) -> Scheme:
    """One of configs/schemes/, or a file. The scheme is named after its file."""
    built_in = reader.files_in(CONFIGS / "schemes")
    path = reader.locate("scheme", name, built_in)
    table = reader.read_extended("scheme", path, built_in)
    return reader.validate(Scheme, table | {"name": path.stem}, path)


def with_baseline(schemes: Iterable[Scheme]) -> list[Scheme]:
    """Each scheme once, after `unsafe`."""
    by_name: dict[str, Scheme] = {}
    for scheme in schemes:
        if by_name.setdefault(scheme.name, scheme) != scheme:
            raise InputError(f"two different schemes are named {scheme.name}")
    return list(({BASELINE: load_scheme(BASELINE)} | by_name).values())
