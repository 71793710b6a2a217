"""Volumes: what `--volume` says, and an image's files as they look with those mounted."""

import posixpath
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

import isvgen
from perspective_sim.config.container import User, Volume
from perspective_sim.errors import InputError
from perspective_sim.guest.images import disks

MOST_VOLUMES = 64  # as in workloads/guest/container.c
# Those after the first two are about the host, whose files are only copied here.
MODES = ("ro", "rw", "z", "Z", "cached", "delegated", "consistent")
FORM = "[HOST_PATH:]PATH[:ro]"


def _normal(target: str) -> str:
    return posixpath.normpath(f"/{target.lstrip('/')}")


def _parse(text: str, user: User) -> Volume:
    parts = text.split(":")
    source, target, modes = ["", *parts, "rw"] if len(parts) == 1 else [*parts, "rw"][:3]
    if len(parts) > 3 or not target.startswith("/") or _normal(target) == "/":
        raise InputError(f"--volume {text}: want {FORM}, with an absolute PATH other than /")
    if unknown := [mode for mode in modes.split(",") if mode not in MODES]:
        raise InputError(f"--volume {text}: {unknown[0]!r} is no mode; want ro or rw")
    if source and "/" not in source and not source.startswith((".", "~")):
        raise InputError(
            f"--volume {text}: there are no named volumes. "
            f"Write ./{source} for the host's files, or only {target} for an empty folder"
        )
    disk = disks.of_volume(Path(source).expanduser(), user) if source else None
    return Volume(_normal(target), disk, "ro" in modes.split(","))


def of(declared: Iterable[str], given: Sequence[str], user: User) -> tuple[Volume, ...]:
    """The image's own, and those of --volume in their place."""
    if len(given) > MOST_VOLUMES:
        raise InputError(f"there are more than the limit of {MOST_VOLUMES} volumes")
    chosen: dict[str, Volume] = {}
    for volume in (_parse(text, user) for text in given):
        if chosen.setdefault(volume.target, volume) != volume:
            raise InputError(f"two volumes are to be mounted on {volume.target}")
    own = {path: Volume(path) for path in map(_normal, declared) if path != "/"}
    if len(every := own | chosen) > MOST_VOLUMES:
        raise InputError(f"there are more than the limit of {MOST_VOLUMES} volumes")
    return tuple(every[target] for target in sorted(every))


class Mounted(isvgen.Root):
    """A root with the host's files where its volumes put them."""

    def __init__(self, root: isvgen.Root, volumes: Iterable[Volume]) -> None:
        super().__init__(root.name)
        self._root, self._host = root, isvgen.FolderRoot(Path("/"))
        self._sources: dict[PurePosixPath, Path] = {}
        for volume in volumes:
            if volume.disk:
                self._sources[self._real(volume.target)] = volume.disk.source.resolve()

    def _real(self, target: str) -> PurePosixPath:
        """With its links followed, as far as it exists."""
        path = PurePosixPath(target)
        return PurePosixPath(self.resolve(target) or self._real(str(path.parent)) / path.name)

    def _on_host(self, path: str) -> str | None:
        for target, source in reversed(self._sources.items()):
            if PurePosixPath(path).is_relative_to(target):
                return str(source / PurePosixPath(path).relative_to(target))
        return None

    def _leading_to_volumes(self, folder: str) -> set[str]:
        below = (t.relative_to(folder) for t in self._sources if t.parent.is_relative_to(folder))
        return {rest.parts[0] for rest in below}

    def entry(self, path: str) -> isvgen.Entry | None:
        source = self._on_host(path)
        found = self._host.entry(source) if source else self._root.entry(path)
        return found or (isvgen.Entry("folder") if self._leading_to_volumes(path) else None)

    def names_in(self, folder: str) -> list[str]:
        source = self._on_host(folder)
        root, path = (self._host, source) if source else (self._root, folder)
        names = root.names_in(path) if root.entry(path) else []
        return sorted({*names, *self._leading_to_volumes(folder)})
