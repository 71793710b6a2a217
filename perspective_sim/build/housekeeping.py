"""What the cache holds, and removing it. Whatever is removed is made again when it is needed."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from perspective_sim.errors import PerspectiveError
from perspective_sim.locks import locked
from perspective_sim.paths import cache_dir

# The cache may be a folder that has the user's own files too, so only these are ever touched.
KINDS = {
    "apt": "Debian's package lists",
    "audit": "finished audits",
    "cacti": "CACTI",
    "checkpoint": "booted guests",
    "compiler": "the compilers of reproduced results",
    "deb": "Debian's files that were asked for by their hashes",
    "debian": "unpacked Debian packages",
    "disk": "your images and volumes, as disks",
    "entry-bits": "the counter of an entry's bits",
    "gem5-machine": "measurements of the machine that each gem5 makes",
    "gem5-run": "finished gem5 runs",
    "initramfs": "the guest's first file system",
    "isv": "traced and static views",
    "job": "guests' jobs",
    "kernel": "built kernels",
    "kernel-graph": "kernels' call graphs",
    "kernel-modules": "built modules",
    "kernel-sources": "kernel sources that were made from profiles",
    "leaks": "finished columns of leak tests",
    "linux-tree": "Linux sources, and their objects",
    "llvm": "the passes over whole kernels",
    "plugin": "QEMU's plugins",
    "policies": "the list of built-in policies",
    "policy": "your own policies",
    "profile": "counts of executed kernel code",
    "qemu-header": "QEMU's plugin header",
    "rootfs": "container images",
    "scons": "the objects of the timing model and of the C++ tests",
    "trial": "finished trials of sweeps",
    "unicorn": "Unicorn",
}
ENTRY = re.compile(
    r"[0-9a-f]{20}(\.partial)?|[0-9a-f]{40}.*\.json|[0-9a-f]{64}"
    r"|bookworm|bullseye|trixie|sid|objects"
)
USERS = "commands.lock"


@dataclass(frozen=True)
class Holding:
    kind: str
    entries: int
    bytes: int


@contextmanager
def in_use() -> Iterator[None]:
    """Keeps finished entries from being cleaned away. It waits for a cleaning that is under way."""
    with ExitStack() as held:
        with suppress(OSError):  # some commands need no cache, and the others say what is wrong
            cache_dir().mkdir(parents=True, exist_ok=True)
            held.enter_context(locked(cache_dir() / USERS, shared=True, wait=True))
        yield


@contextmanager
def unused() -> Iterator[None]:
    """For cleaning finished entries: a running command may come back to any that it has seen."""
    cache_dir().mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(locked(cache_dir() / USERS))
        except BlockingIOError as error:
            raise PerspectiveError(
                f"another command is using {cache_dir()}, so nothing was removed; "
                "try again when it has ended"
            ) from error
        yield


def _entries(kind: str) -> list[Path]:
    return sorted(path for path in (cache_dir() / kind).glob("*") if ENTRY.fullmatch(path.name))


def _bytes(entry: Path) -> int:
    total = entry.stat().st_size if entry.is_file() else 0
    for parent, _, files in os.walk(entry):
        for name in files:
            try:
                total += Path(parent, name).lstat().st_blocks * 512
            except FileNotFoundError:  # a build beside us has removed it
                continue
    return total


def holdings() -> Iterator[Holding]:
    for kind in KINDS:
        if entries := _entries(kind):
            yield Holding(kind, len(entries), sum(map(_bytes, entries)))


def _remove(entry: Path) -> int | None:
    """The bytes freed, or None if it is being made or built in."""
    if entry.is_file():
        freed = _bytes(entry)
        entry.unlink()
        return freed
    locks = [entry.with_suffix(".lock"), *entry.glob("*in-use.lock")]
    try:
        with ExitStack() as held:
            for lock in locks:
                held.enter_context(FileLock(lock, timeout=0))
            freed = _bytes(entry)
            # Out of sight first, so that an interruption leaves no half of an entry in use.
            doomed = entry.with_suffix(".partial")
            if doomed != entry:
                shutil.rmtree(doomed, ignore_errors=True)
                entry.rename(doomed)
            shutil.rmtree(doomed)
    except Timeout:
        return None
    return freed


def clean(kind: str, *, only_unfinished: bool = False) -> tuple[Holding, int]:
    """What was removed, and the number of entries that were busy."""
    entries = sorted(_entries(kind), key=lambda entry: entry.suffix != ".partial")
    outcomes = [_remove(e) for e in entries if e.suffix == ".partial" or not only_unfinished]
    freed = [size for size in outcomes if size is not None]
    return Holding(kind, len(freed), sum(freed)), outcomes.count(None)
