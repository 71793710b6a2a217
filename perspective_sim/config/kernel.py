"""A kernel as data: all that a build is made from."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PlainSerializer, StringConstraints, model_validator

from perspective_sim.config.reader import Section, Word
from perspective_sim.paths import LINUX_PATCHES, ROOT

USUAL_LINUX = "6.1"
RELEASES = (USUAL_LINUX, "5.10", "6.12")
RELEASES_IN_WORDS = f"{', '.join(RELEASES[:-1])} or {RELEASES[-1]}"
USUAL_COMPILER = "gcc"
LLVM = "llvm-16"  # as a compiler: Debian's clang, with its linker and its other tools
IMAGES = "images"  # the fragment that users' images need
LINUX_VARIABLE = "PERSPECTIVE_LINUX"
CONFIG_VARIABLE = "PERSPECTIVE_KERNEL_CONFIG"
DEBIAN_CONFIG = Path("debian")  # no file, since a file's path is kept absolute

# name<key=value;key=value>. It goes through `make` and a shell.
Pass = Annotated[str, StringConstraints(pattern=r"^[\w.-]+(<[\w./=;+-]*>)?$")]


def _as_stored(path: str) -> str:
    return str(Path(path).relative_to(ROOT)) if Path(path).is_relative_to(LINUX_PATCHES) else path


def _as_installed(path: str) -> str:
    return str(ROOT / path) if path.startswith(f"{LINUX_PATCHES.name}/") else path


# A result names a file of ours from the project's root, so that any installation can rebuild it.
Source = Annotated[str, AfterValidator(_as_installed), PlainSerializer(_as_stored)]


@dataclass(frozen=True)
class KernelChoice:
    """What one command asks of every kernel that it builds."""

    linux: str | None = None  # a release, or the folder of a tree
    config: Path | None = None  # a fragment that has the last word, or DEBIAN_CONFIG

    @classmethod
    def of(cls, linux: str | None = None, config: str | None = None) -> Self:
        """The user's environment has the default of each."""
        linux = linux or os.environ.get(LINUX_VARIABLE) or None
        config = config or os.environ.get(CONFIG_VARIABLE)
        if linux and linux not in RELEASES:
            linux = str(Path(linux).resolve())
        if config and config.lower() == str(DEBIAN_CONFIG):
            return cls(linux, DEBIAN_CONFIG)
        return cls(linux, Path(config).absolute() if config else None)

    def arguments(self) -> list[str]:
        """As they stand before a command."""
        given = {"--linux": self.linux, "--kernel-config": self.config}
        return [f"{flag}={value}" for flag, value in given.items() if value]


NO_CHOICE = KernelChoice()


class ProfiledImage(Section):
    """As the options of `perspective run --image` have it."""

    path: str
    command: list[str] = Field(default_factory=list)
    env: list[str] = Field(default_factory=list)
    client: list[str] = Field(default_factory=list)
    client_image: str | None = None
    ready: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _has_its_client(self) -> Self:
        if (self.client_image or self.ready) and not self.client:
            raise ValueError("client_image and ready need client")
        return self


class Profiling(Section):
    """A program that writes some of a kernel's sources from a profile of that kernel."""

    workloads: list[str] = Field(default_factory=list)
    images: list[ProfiledImage] = Field(default_factory=list)
    program: Source
    reads: list[Source] = Field(default_factory=list)  # further files, so that an edit reruns it
    # In place of the scheme's, for the kernel that is profiled.
    passes: list[Pass] | None = None
    boot_options: list[Word] | None = None

    @model_validator(mode="after")
    def _has_something_to_run(self) -> Self:
        if not (self.workloads or self.images):
            raise ValueError("give workloads or images")
        return self


@dataclass(frozen=True)
class KernelSpec:
    """What is added to Perspective's own series and base configuration."""

    linux: str = USUAL_LINUX
    fragments: tuple[str, ...] = ()  # names in linux-patches/config/, or files
    patches: tuple[Path, ...] = ()  # files, or folders of *.patch
    sources: tuple[Path, ...] = ()  # folders that are laid over the tree
    compiler: str = USUAL_COMPILER
    flags: tuple[str, ...] = ()
    plugin: tuple[Path, ...] = ()  # folders with the sources of passes
    passes: tuple[str, ...] = ()  # which run on the whole kernel's bitcode
    profiling: Profiling | None = field(default=None, hash=False)
    last_fragment: Path | None = None

    @property
    def is_debians(self) -> bool:
        """Whether it starts from Debian's configuration, in place of our base."""
        return self.last_fragment == DEBIAN_CONFIG

    def with_fragments(self, *names: str) -> "KernelSpec":
        new = (name for name in names if name not in self.fragments)
        return replace(self, fragments=(*self.fragments, *new))

    def under(self, choice: KernelChoice) -> "KernelSpec":
        return replace(self, linux=choice.linux or self.linux, last_fragment=choice.config)
