"""A workload: a folder of workloads/ with a workload.toml."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, InstanceOf, PositiveInt, model_validator

from perspective_sim.config import reader
from perspective_sim.config.container import Container, Role
from perspective_sim.config.kernel import IMAGES
from perspective_sim.config.reader import AnyCase, Name, Section
from perspective_sim.errors import InputError
from perspective_sim.paths import WORKLOADS

EVALUATED = ("lebench", "httpd", "nginx", "memcached", "redis")  # as in the paper
SCALED = re.compile(r"(.+)-x([1-9]\d{0,5})")


class Size(Section):
    time_limit_minutes: PositiveInt
    arguments: list[str] = Field(default_factory=list)
    tests: dict[Name, PositiveInt] = Field(min_length=1)

    def times(self, factor: int) -> "Size":
        tests = {test: factor * count for test, count in self.tests.items()}
        minutes = factor * self.time_limit_minutes
        return self.model_copy(update={"tests": tests, "time_limit_minutes": minutes})

    def only(self, names: Sequence[str]) -> "Size":
        return self.model_copy(update={"tests": reader.pick("test", names, self.tests)})


class OneCoreSize(Size):
    """An image's, at which its containers keep to the first core."""


class Debian(Section):
    packages: list[str] = Field(default_factory=list)
    programs: list[str] = Field(default_factory=list)  # copied in with the libraries they need


class Client(Section):
    """It puts load on the workload's command, from a container of its own with the same files."""

    command: list[str] = Field(min_length=1)
    binaries: list[str] = Field(default_factory=list)  # its own, if it does not run the server's


class Workload(Section):
    name: Name
    folder: Path
    description: str = ""
    statistic: Annotated[Literal["k-best", "mean"], AnyCase]
    command: list[str] = Field(min_length=1)
    sizes: dict[Name, Size]
    client: Client | None = None

    # The container's files, beside busybox. Programs and libraries map a name to its C sources.
    programs: dict[Name, list[str]] = Field(default_factory=dict)
    libraries: dict[Name, list[str]] = Field(default_factory=dict)
    scripts: list[str] = Field(default_factory=list)
    debian: Debian = Debian()

    @model_validator(mode="after")
    def _has_its_clients_binaries(self) -> Self:
        for path in self.client.binaries if self.client else ():
            if path not in self.binaries():
                raise ValueError(reader.unknown("binary of the client", path, self.binaries()))
        return self

    @property
    def roles(self) -> tuple[Role, ...]:
        return ("workload", "client") if self.client else ("workload",)

    @property
    def timed(self) -> Role:
        return self.roles[-1]

    def size(self, name: str) -> Size:
        """One of `sizes`. NAME-x4 is that size with four times its load."""
        scaled = None if name.lower() in self.sizes else SCALED.fullmatch(name.lower())
        base, times = (scaled[1], int(scaled[2])) if scaled else (name.lower(), 1)
        if base not in self.sizes:
            raise InputError(reader.unknown(f"size of {self.name}", name, self.sizes))
        return self.sizes[base].times(times)

    def command_line(self, size: Size) -> list[str]:
        """That of the container which is timed."""
        command = self.client.command if self.client else self.command
        return [*command, *size.arguments, *(f"{t}={n}" for t, n in size.tests.items())]

    def binaries(self) -> list[str]:
        """The paths of its programs and libraries in the container."""
        own = [*(f"/bin/{name}" for name in self.programs), *(f"/lib/{n}" for n in self.libraries)]
        return [*own, *self.debian.programs]

    def binaries_of(self, role: Role) -> list[str]:
        clients = self.client.binaries if self.client else []
        others = [path for path in self.binaries() if path not in clients]
        return clients if role == "client" and clients else others


class ImageWorkload(Workload):
    """A user's image, and perhaps a client of it: see guest/images/runtime.py."""

    containers: dict[Role, InstanceOf[Container]]
    ready: list[str]  # in the client's container, it succeeds once the server is ready
    is_neighbour: bool = False  # so its command need not end


def kernel_fragments(*workloads: Workload) -> tuple[str, ...]:
    """What a kernel needs to run these, of linux-patches/config/."""
    return (IMAGES,) * any(isinstance(each, ImageWorkload) for each in workloads)


def built_in_workloads() -> dict[str, Path]:
    return {path.parent.name: path for path in WORKLOADS.glob("*/workload.toml")}


def load_workload(name: str) -> Workload:
    """One of workloads/, or the path of a workload.toml or its folder."""
    path = reader.locate("workload", name, built_in_workloads()).resolve()
    path = path / "workload.toml" if path.is_dir() else path
    place = {"name": reader.name_from(path.parent.name) or "workload", "folder": path.parent}
    return reader.validate(Workload, reader.read(path) | place, path)
