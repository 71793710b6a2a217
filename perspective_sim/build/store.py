"""The content-addressed cache. An entry is either whole or absent."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from filelock import FileLock

from perspective_sim.paths import cache_dir

log = logging.getLogger(__name__)

Input = str | bytes | Path


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in above or not folder.is_dir():
        return
    for path in folder.iterdir():
        if path.is_file():
            yield path
        elif path.is_dir() and path.name != "__pycache__":
            yield from _walk(path, above | {real})


def files_below(folder: Path) -> list[Path]:
    """With those of linked folders, which a build reads like any others."""
    return sorted(_walk(folder, frozenset()))


def digest(inputs: Iterable[Input]) -> str:
    """Hash strings, bytes, and the contents of files and folders, wherever those lie."""
    total = hashlib.sha256()
    for item in inputs:
        if isinstance(item, Path) and item.is_dir():
            item = repr([(str(p.relative_to(item)), file_hash(p)) for p in files_below(item)])
        elif isinstance(item, Path):
            item = file_hash(item)
        total.update(hashlib.sha256(item.encode() if isinstance(item, str) else item).digest())
    return total.hexdigest()


def entry_of(kind: str, inputs: Iterable[Input]) -> Path:
    return cache_dir() / kind / digest(inputs)[:20]


def cached(kind: str, inputs: Iterable[Input], make: Callable[[Path], object], doing: str) -> Path:
    """The folder that `make` fills from these inputs. Processes that race make it once."""
    entry = entry_of(kind, inputs)
    if entry.is_dir():
        return entry
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_suffix(".lock")):
        if not entry.is_dir():
            if doing:
                log.info("%s", doing)
            # A failed attempt stays for its logs, until the next one.
            partial = entry.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            make(partial)
            partial.rename(entry)
    return entry
