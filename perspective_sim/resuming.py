"""Not doing finished work again.

A piece of work has a key, which is a hash of all that decides it. A finished piece is in the cache
under its key, whole or not at all. It is also in the results, which outlive the cache.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel

from isvgen import IsvError
from perspective_sim.build.store import cached, entry_of
from perspective_sim.engines.supervisor import POLL_SECONDS, Watch
from perspective_sim.errors import RunError

PIECE = "piece.json"

Piece = TypeVar("Piece", bound=BaseModel)


def held_in(
    files: Iterable[Path], pieces_of: Callable[[Path], Iterable[tuple[str | None, Piece]]]
) -> dict[str, Piece]:
    """The pieces in these files of results, by key. A file that cannot be read has none."""
    found: dict[str, Piece] = {}
    for file in files:
        with suppress(IsvError):
            found |= {key: piece for key, piece in pieces_of(file) if key}
    return found


@dataclass(frozen=True)
class Store(Generic[Piece]):
    """The finished pieces of one kind, in the cache that all commands share."""

    kind: str
    model: type[Piece]

    def has(self, key: str) -> bool:
        return entry_of(self.kind, [key]).is_dir()

    def keep(self, key: str, piece: Piece, logs: Iterable[Path] = ()) -> None:
        def make(entry: Path) -> None:
            (entry / PIECE).write_text(piece.model_dump_json())
            for log in logs:
                shutil.copy(log, entry)

        cached(self.kind, [key], make, "")

    def restore(self, key: str, logs: Iterable[Path] = ()) -> Piece:
        """Also puts those logs where a run would have left them."""
        entry = entry_of(self.kind, [key])
        for log in logs:
            log.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(entry / log.name, log)
        return self.model.model_validate_json((entry / PIECE).read_text())

    @contextmanager
    def claimed(self, keys: Iterable[str], watch: Watch) -> Iterator[None]:
        """Waits while another sweep runs any of these. A claim ends with its process."""
        with ExitStack() as claims:
            for key in sorted(keys):  # in one order everywhere, so no two wait for each other
                lock = FileLock(entry_of(self.kind, [key]).with_suffix(".claim"))
                while not lock.is_locked:
                    if watch.cancelled.is_set():
                        raise RunError("the run was interrupted")
                    with suppress(Timeout):
                        claims.enter_context(lock.acquire(timeout=POLL_SECONDS))
                    watch.progress("starting" if lock.is_locked else "waiting for another sweep")
            yield
