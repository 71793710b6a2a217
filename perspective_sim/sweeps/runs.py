"""A run is what an executor hands out: the trials that one run of the guest serves."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from perspective_sim import experiment
from perspective_sim.engines.engine import Measurement, Trial, groups_of
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import PerspectiveError
from perspective_sim.resuming import Store
from perspective_sim.sweeps.points import Point

# Sharing more would save little, and lose more to an interruption.
MOST_TRIALS = 8
TRIALS = Store("trial", Measurement)


@dataclass(frozen=True)
class Task:
    point: Point
    scheme: str
    trial: Trial
    key: str  # in the store

    @property
    def label(self) -> str:
        seed = self.trial.guest.seed
        further = f" (seed {seed})" if seed != self.point.experiment.seed else ""
        return f"{self.point.folder} {self.scheme}{further}"


@dataclass(frozen=True)
class Run:
    tasks: list[Task]

    @property
    def label(self) -> str:
        others = len(self.tasks) - 1
        return self.tasks[0].label + f" and {others} more" * bool(others)

    @property
    def time_limit(self) -> float:
        return self.tasks[0].point.experiment.time_limit

    def _measure(self, tasks: list[Task], watch: Watch) -> None:
        trials = [(task.point.experiment, task.trial) for task in tasks]
        found = experiment.measure_together(tasks[0].point.engine, trials, watch)
        for task, measurement in zip(tasks, found, strict=True):
            TRIALS.keep(task.key, measurement, [task.trial.console.path])

    def perform(self, watch: Watch) -> str | None:
        """Puts its trials in the store, or gives the reason why not."""
        try:
            with TRIALS.claimed((task.key for task in self.tasks), watch):
                if missing := [task for task in self.tasks if not TRIALS.has(task.key)]:
                    self._measure(missing, replace(watch, time_limit_seconds=self.time_limit))
        except (PerspectiveError, OSError) as error:
            return str(error)
        return None


def still_to_run(tasks: Iterable[Task]) -> list[Run]:
    """Each trial that the store lacks, once."""
    missing = {task.key: task for task in tasks if not TRIALS.has(task.key)}
    runs = []
    for engine in {task.point.engine.name: task.point.engine for task in missing.values()}.values():
        trials = {key: t.trial for key, t in missing.items() if t.point.engine.name == engine.name}
        for keys in groups_of(engine, trials).values():
            shares = (keys[i : i + MOST_TRIALS] for i in range(0, len(keys), MOST_TRIALS))
            runs += [Run([missing[key] for key in share]) for share in shares]
    return runs
