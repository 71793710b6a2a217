"""A container of a user's image: all that a runtime would be told to start it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

# The container that is measured, and the one that puts load on it. Each has a cgroup of this name.
Role = Literal["workload", "client"]


@dataclass(frozen=True)
class Disk:
    """An ext4 file system. Its `repr` is the same wherever the same one lies."""

    hash: str
    file: Path = field(repr=False)
    source: Path = field(repr=False)  # what it was made from

    @property
    def size(self) -> int:
        return self.file.stat().st_size


@dataclass(frozen=True)
class Volume:
    target: str
    disk: Disk | None = None  # None for a folder that starts as the image has it
    read_only: bool = False


@dataclass(frozen=True)
class User:
    id: int = 0
    groups: tuple[int, ...] = (0,)  # the first is its own
    home: str = "/"


@dataclass(frozen=True)
class Container:
    disk: Disk
    command: tuple[str, ...]
    environment: Mapping[str, str]
    folder: str
    user: User
    volumes: tuple[Volume, ...]  # each after those that it lies in
    seccomp_filter: bytes
