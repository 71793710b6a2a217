"""A scheme is a hardware policy, a kernel with its boot options, and a kind of view."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from perspective_sim.config import reader
from perspective_sim.config.reader import AnyCase, Section
from perspective_sim.errors import InputError
from perspective_sim.paths import CONFIGS, HW

BASELINE = "unsafe"

# Names become folders, table headings and spreadsheet cells.
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_.+-]{0,63}$"), AnyCase]
BootOption = Annotated[str, StringConstraints(pattern=r"^[!-~]+$")]


class View(Section):
    isv: Annotated[Literal["dynamic", "empty", "full"], AnyCase]
    dsv: Annotated[Literal["owned", "empty", "full"], AnyCase] = "owned"


class Scheme(Section):
    name: Name
    description: str = ""
    policy: Name  # as registered in hw/schemes/
    kernel_fragments: list[Name] = Field(default_factory=list)
    boot_options: list[BootOption] = Field(default_factory=list)
    view: View | None = None  # if given, the workload runs in a domain
    hardware: dict[str, Any] = Field(default_factory=dict)  # on top of the machine's

    @property
    def kernel_options(self) -> tuple[str, ...]:
        return (*self.boot_options, "perspective=on" if self.view else "perspective=off")


def policies() -> set[str]:
    """The names that the files of hw/schemes/ register."""
    sources = (path.read_text() for path in (HW / "schemes").glob("*.cc"))
    return {n for text in sources for n in re.findall(r'registerScheme[^("]*\(\s*"([^"]+)"', text)}


def load_scheme(name: str) -> Scheme:
    """One of configs/schemes/, or a file. The scheme is named after its file."""
    built_in = reader.files_in(CONFIGS / "schemes")
    path = reader.locate("scheme", name, built_in)
    table = reader.read_extended("scheme", path, built_in)
    scheme = reader.validate(Scheme, table | {"name": path.stem}, path)
    if scheme.policy not in policies():
        raise InputError(f"{path}: {reader.unknown('policy', scheme.policy, policies())}")
    return scheme
