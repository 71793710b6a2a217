"""Several simulators at once, which all stop if the caller is interrupted."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from perspective_sim.build import tools
from perspective_sim.engines.supervisor import Watch

Outcome = TypeVar("Outcome")
Progress = Callable[[str, str], None]  # a line's name, and its status


def silently(name: str, status: str) -> None:
    """The Progress that shows nothing."""


@dataclass(frozen=True)
class Pool:
    time_limit_seconds: float  # for each simulator process
    jobs: int | None = None  # one a core, if None
    progress: Progress = silently

    def run(
        self,
        names: Iterable[str],
        work: Callable[[str, Watch], Outcome],
        failed: Callable[[Outcome], object],
    ) -> dict[str, Outcome]:
        cancelled = threading.Event()

        def one(name: str) -> tuple[str, Outcome]:
            watch = Watch(self.time_limit_seconds, cancelled, lambda s: self.progress(name, s))
            outcome = work(name, watch)
            self.progress(name, "failed" if failed(outcome) else "done")
            return name, outcome

        with ThreadPoolExecutor(self.jobs or tools.cores()) as threads:
            try:
                return dict(threads.map(one, names))
            finally:
                cancelled.set()
