"""What performs runs, and the executor for this machine's cores."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from perspective_sim.engines.parallel import Pool, Progress, silently
from perspective_sim.engines.supervisor import Watch
from perspective_sim.sweeps.runs import Run

Ended = Callable[[Run, str | None], None]  # with the error, if any


class Executor(Protocol):
    def perform(self, runs: Sequence[Run], ended: Ended) -> None:
        """Calls `ended` for each run, one call at a time."""


@dataclass(frozen=True)
class LocalExecutor:
    jobs: int | None = None
    progress: Progress = silently

    def perform(self, runs: Sequence[Run], ended: Ended) -> None:
        by_label, turn = {run.label: run for run in runs}, threading.Lock()

        def one(label: str, watch: Watch) -> str | None:
            error = by_label[label].perform(watch)
            if not watch.cancelled.is_set():
                with turn:
                    ended(by_label[label], error)
            return error

        Pool(math.inf, self.jobs, self.progress).run(by_label, one, failed=bool)
