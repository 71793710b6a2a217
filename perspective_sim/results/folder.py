"""A command's --out. One command writes it at a time, and none destroys the results that it has."""

import filecmp
import logging
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from perspective_sim.errors import InputError
from perspective_sim.files import write_whole
from perspective_sim.locks import locked
from perspective_sim.results.report import make_folder

log = logging.getLogger(__name__)

# Reports skip folders whose names start with a dot.
EARLIER = ".earlier"  # results that have been replaced
UNFINISHED = ".unfinished"  # runs that were to replace some, and failed or have not ended
LOCK = ".lock"
TREE_LOCK = ".tree.lock"  # for its folder and all below it
SIGNS_OF_RESULTS = ("*.json", "console.txt", "results.csv", "summary.txt")


def new_folder(name: str) -> Path:
    """Where results go if the user names no folder."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    folder, number = Path("out", stem), 1
    while folder.exists():
        number += 1
        folder = Path("out", f"{stem}-{number}")
    return folder


def _dated_folder(parent: Path) -> Path:
    parent.mkdir(exist_ok=True)
    stamp = time.strftime("%Y%m%d-%H%M%S")
    folder, number = parent / stamp, 1
    while folder.exists():
        number += 1
        folder = parent / f"{stamp}-{number}"
    folder.mkdir()
    return folder


def _moves(source: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    """What merges one folder into another."""
    for path in source.iterdir():
        if path.is_dir() and (target / path.name).is_dir():
            yield from _moves(path, target / path.name)
        else:
            yield path, target / path.name


def _same(first: Path, second: Path) -> bool:
    return first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False)


class ResultFolder:
    """Get one from `claim`. A command either writes to what `begin` gives and calls `finish`,
    or works in place and calls `keep` on what it is about to replace."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._draft: Path | None = None

    @cached_property
    def _earlier(self) -> Path:
        folder = _dated_folder(self.path / EARLIER)
        log.info("The results that this replaces are kept in %s", folder)
        return folder

    def _place_to_keep(self, file: Path) -> Path:
        place = self._earlier / file.relative_to(self.path)
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def keep(self, files: Iterable[Path]) -> None:
        """Copy those that exist, as they were when first named."""
        for file in filter(Path.is_file, files):
            if not (place := self._place_to_keep(file)).exists():
                shutil.copy2(file, place)

    def write(self, name: str, text: str) -> None:
        file = self.path / name
        if file.is_file() and file.read_bytes() != text.encode():
            self.keep([file])
        write_whole(file, text)

    def begin(self) -> Path:
        """Where to write: the folder itself, unless it has results."""
        if any(any(self.path.glob(pattern)) for pattern in SIGNS_OF_RESULTS):
            self._draft = _dated_folder(self.path / UNFINISHED)
        return self._draft or self.path

    def finish(self, *, failed: bool = False) -> Path:
        """The new results take the place of the earlier ones, unless a run `failed`.
        Gives the folder in which they now are."""
        if self._draft is None or failed:
            return self._draft or self.path
        # A JSON file vouches for the others, so it leaves first and comes last.
        moves = sorted(_moves(self._draft, self.path), key=lambda move: move[0].suffix == ".json")
        taken = [(new, old) for new, old in moves if os.path.lexists(old)]
        if not all(_same(new, old) for new, old in taken):
            for _, old in reversed(taken):
                shutil.move(old, self._place_to_keep(old))
        for new, place in moves:
            shutil.move(new, place)
        shutil.rmtree(self._draft)
        self._draft = None
        return self.path

    def close(self) -> None:
        if self._draft and any(self._draft.iterdir()):
            log.info("%s keeps its earlier results. This run is in %s", self.path, self._draft)
        elif self._draft:
            self._draft.rmdir()
        with suppress(OSError):  # unless it is empty
            (self.path / UNFINISHED).rmdir()


def _lock(held: ExitStack, path: Path, trees: Iterable[Path]) -> None:
    held.enter_context(locked(path / LOCK))
    real = path.resolve()
    for above in (real, *real.parents):
        if os.access(above / TREE_LOCK, os.R_OK):
            held.enter_context(locked(above / TREE_LOCK, shared=True))
    for tree in trees:
        make_folder(path / tree)
        held.enter_context(locked(path / tree / TREE_LOCK))
        for lock in (path / tree).rglob(LOCK):
            with locked(lock):  # by a command that started before the tree had a lock
                pass


def _remove_if_unused(path: Path, made: Iterable[Path]) -> None:
    with suppress(OSError):  # as when another command is using one that was made
        if [entry.name for entry in path.iterdir()] == [LOCK]:
            (path / LOCK).unlink()
            for folder in made:
                folder.rmdir()


@contextmanager
def claim(path: Path, trees: Iterable[Path] = ()) -> Iterator[ResultFolder]:
    """Other commands may use the folders below it, but for its subfolders `trees`."""
    made = [folder for folder in (path, *path.parents) if not os.path.lexists(folder)]
    make_folder(path)
    with ExitStack() as held:
        try:
            _lock(held, path, trees)
        except BlockingIOError as error:
            raise InputError(
                f"another command is writing to {path}; give this one its own --out"
            ) from error
        except OSError as error:
            raise InputError(f"cannot write in {path}: {error.strerror}") from error
        held.callback(_remove_if_unused, path, made)
        folder = ResultFolder(path)
        held.callback(folder.close)
        yield folder
