"""A container's files, looked up as the container would: no link leads out of its root."""

import fnmatch
import os
import posixpath
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from isvgen.errors import IsvError

MAX_LINKS = 40  # as in Linux
MAX_MATCHES = 10_000
DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Entry:
    kind: Literal["file", "folder", "link"]
    source: Path = Path()  # where a file's bytes are on the host
    target: str = ""  # of a link
    mode: int = 0o755
    owner: tuple[int, int] = (0, 0)
    modified: int = 0  # in seconds. Python trusts its compiled files by this.


class Root(ABC):
    """Paths are absolute, as the container writes them."""

    def __init__(self, name: str) -> None:
        self.name = name
        # What an image says that it runs.
        self.entrypoint: list[str] = []
        self.arguments: list[str] = []
        self.environment: dict[str, str] = {}
        self.working_folder = "/"
        self.user = ""
        self.volumes: list[str] = []

    @abstractmethod
    def entry(self, path: str) -> Entry | None:
        """For a path with no link among its folders."""

    @abstractmethod
    def names_in(self, folder: str) -> list[str]:
        """Sorted, for a path with no link in it."""

    def resolve(self, path: str) -> str | None:
        """The path with its links followed, if it leads to something."""
        reached, ahead, links = "/", posixpath.join(self.working_folder, path).split("/"), 0
        if any("\0" in step for step in ahead):  # early Python 3.11 would cut the path there
            return None
        while ahead:
            step = posixpath.normpath(posixpath.join(reached, ahead.pop(0)))
            entry = self.entry(step)
            if entry is None or links > MAX_LINKS:
                return None
            if entry.kind == "link":
                links += 1
                reached = "/" if entry.target.startswith("/") else reached
                ahead[:0] = entry.target.split("/")
            else:
                reached = step
        return reached

    def file(self, path: str) -> Path | None:
        entry = self.entry(resolved) if (resolved := self.resolve(path)) else None
        return entry.source if entry and entry.kind == "file" else None

    def search(self, name: str, folders: Iterable[str], working_folder: str) -> str | None:
        """As execvp looks along PATH: a file that may be executed comes before one that may not."""
        places = [name] if "/" in name else [posixpath.join(folder, name) for folder in folders]
        paths = [posixpath.join(working_folder, place) for place in places]
        files = [path for path in paths if self.file(path)]
        return next(filter(self.is_executable, files), files[0] if files else None)

    def is_executable(self, path: str) -> bool:
        entry = self.entry(resolved) if (resolved := self.resolve(path)) else None
        return bool(entry and entry.kind == "file" and entry.mode & 0o111)

    def find_program(self, name: str) -> str:
        folders = self.environment.get("PATH", DEFAULT_PATH).split(":")
        if not (path := self.search(name, folders, self.working_folder)):
            raise IsvError(f"{self.name} has no program {name!r}")
        return path

    def glob(self, pattern: str) -> list[str]:
        """The paths that match an absolute pattern of the shell's."""
        paths = ["/"]
        for step in filter(None, pattern.split("/")):
            if set(step) & set("*?["):
                paths = [posixpath.join(p, name) for p in paths for name in self._match(p, step)]
            else:
                paths = [posixpath.join(path, step) for path in paths]
            if len(paths) > MAX_MATCHES:
                raise IsvError(f"{pattern} matches over {MAX_MATCHES:,} paths of {self.name}")
        return [path for path in paths if self.resolve(path)]

    def _match(self, path: str, pattern: str) -> list[str]:
        folder = self.resolve(path)
        names = self.names_in(folder) if folder and not self.file(folder) else []
        shown = [name for name in names if pattern.startswith(".") or not name.startswith(".")]
        return fnmatch.filter(shown, pattern)

    def walk(self) -> Iterator[tuple[str, Entry]]:
        """Everything, each folder before what is in it."""
        folders = ["/"]
        while folders:
            folder = folders.pop()
            for path in (posixpath.join(folder, name) for name in self.names_in(folder)):
                if entry := self.entry(path):
                    yield path, entry
                    folders += [path] if entry.kind == "folder" else []


class FolderRoot(Root):
    """A folder of the host. Devices, pipes and sockets count as absent."""

    def __init__(self, folder: Path) -> None:
        super().__init__(str(folder))
        self._folder = folder.resolve()

    def entry(self, path: str) -> Entry | None:
        source = self._folder / path.lstrip("/")
        try:
            found = source.lstat()
        except (OSError, ValueError):
            return None
        mode, modified = found.st_mode, int(found.st_mtime)
        if stat.S_ISLNK(mode):
            return Entry("link", target=os.readlink(source))  # noqa: PTH115 - keeps a final slash
        if stat.S_ISDIR(mode):
            return Entry("folder", mode=stat.S_IMODE(mode))
        if stat.S_ISREG(mode):
            return Entry("file", source, mode=stat.S_IMODE(mode), modified=modified)
        return None

    def names_in(self, folder: str) -> list[str]:
        return sorted(path.name for path in (self._folder / folder.lstrip("/")).iterdir())
