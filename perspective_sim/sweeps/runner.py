"""Carrying a sweep out, in rounds of boots. A point's result is written as soon as it is whole."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

from perspective_sim import experiment
from perspective_sim.build import tools
from perspective_sim.build.store import digest
from perspective_sim.engines.engine import Trial, key_of
from perspective_sim.measuring import Measuring
from perspective_sim.results.folder import ResultFolder
from perspective_sim.results.record import Hashes, Result, SchemeResult
from perspective_sim.sweeps import earlier, forecast
from perspective_sim.sweeps.executors import Ended, Executor, LocalExecutor
from perspective_sim.sweeps.points import Point
from perspective_sim.sweeps.runs import TRIALS, Run, Task, still_to_run

log = logging.getLogger(__name__)


@dataclass
class _Open:
    """A point that has no result yet."""

    point: Point
    measuring: Measuring
    tasks: list[Task] = field(default_factory=list)  # of its present round

    def advance(self, errors: Mapping[str, str]) -> bool:
        """Take in each round whose trials have all ended. True once the point needs no more."""
        while all(task.key in errors or TRIALS.has(task.key) for task in self.tasks):
            for task in self.tasks:
                if TRIALS.has(task.key):
                    found = TRIALS.restore(task.key, [task.trial.console.path])
                    self.measuring.add(task.scheme, task.trial, found)
                else:
                    self.measuring.add(task.scheme, task.trial, errors[task.key])
            self.tasks = [
                Task(self.point, scheme, trial, key_of(self.point.engine, trial))
                for scheme, trial in self.measuring.next_round()
            ]
            if not self.tasks:
                return True
        return False


def _prepare(points: Sequence[Point], out: Path) -> Iterator[_Open]:
    """Build everything. The points along a machine's axis share their guests.

    A scheme starts with the boots that the point's folder holds, if they are of that very trial.
    """
    guests: dict[tuple[str, str, int, str], tuple[Trial, Hashes]] = {}
    for point in points:
        plan, known = point.experiment, earlier.measurements(out / point.folder)
        measuring = Measuring(plan, point.engine)
        for scheme in plan.schemes:
            which = (point.part, plan.workload.name, plan.seed, scheme.name)
            if which not in guests:
                guests[which] = experiment.prepare(plan, scheme, out)
            trial, hashes = guests[which]
            folder = out.absolute() / point.folder / scheme.name
            trial = replace(trial, machine=scheme.machine(plan.machine), out=folder)
            hashes = hashes.model_copy(update={"configuration": plan.configuration_hash(scheme)})
            whole = digest([key_of(point.engine, trial), plan.workload.statistic])
            run = known.get(whole)
            if run is None or run.boots > (plan.goal.boots or run.boots):
                run = SchemeResult(definition={}, trial=whole)
            measuring.first_boots[scheme.name] = trial
            measuring.runs[scheme.name] = run.model_copy(
                update={"definition": scheme.model_dump(), "hashes": hashes}
            )
        yield _Open(point, measuring)


def _time_left(executor: Executor, ends: dict[str, float], runs: Sequence[Run]) -> timedelta:
    if isinstance(executor, LocalExecutor):
        return forecast.time_left_on(executor.jobs or tools.cores(), ends, runs)
    # A cluster starts as many as it has room for, so only the pace so far is known.
    return forecast.time_left((r for r in runs if r.label in ends), runs, max(ends.values()))


def _run_round(waiting: Sequence[_Open], executor: Executor, ended: Ended) -> None:
    runs = still_to_run(task for each in waiting for task in each.tasks)
    trials = sum(len(run.tasks) for run in runs)
    log.info("%d trials are still to run in this round, in %d runs of a guest", trials, len(runs))
    start, ends = time.monotonic(), dict[str, float]()

    def report(run: Run, error: str | None) -> None:
        ended(run, error)
        ends[run.label] = time.monotonic() - start
        left = _time_left(executor, ends, runs)
        log.info(
            "%d of %d runs have ended; about %s is left of this round", len(ends), len(runs), left
        )

    executor.perform(runs, report)


def run(points: Sequence[Point], executor: Executor, home: ResultFolder) -> list[Result]:
    """One result for each point. A trial that fails stops no other, and runs again next time."""
    waiting = list(_prepare(points, home.path))
    results, errors = dict[Path, Result](), dict[str, str]()

    def write_finished(candidates: Iterable[_Open]) -> None:
        for each in candidates:
            if each.point.folder not in results and each.advance(errors):
                (folder := home.path / each.point.folder).mkdir(parents=True, exist_ok=True)
                results[each.point.folder] = each.measuring.conclude(folder)

    def ended(run: Run, error: str | None) -> None:
        keys = {task.key for task in run.tasks}
        errors.update(dict.fromkeys(keys, error or "its node does not share this machine's cache"))
        write_finished(each for each in waiting if any(task.key in keys for task in each.tasks))

    for each in waiting:  # now, since a run writes over the logs
        if each.measuring.next_round() or not earlier.holds(
            home.path / each.point.folder, each.measuring.runs
        ):
            earlier.keep(home, each.point.folder, each.measuring.runs)
    write_finished(waiting)
    while waiting := [each for each in waiting if each.point.folder not in results]:
        for each in waiting:
            earlier.set_aside(home.path / each.point.folder)
        _run_round(waiting, executor, ended)
        write_finished(waiting)  # another sweep may have run the trials
    return [results[point.folder] for point in points]
