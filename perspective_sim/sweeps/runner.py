"""Carrying a sweep out. Each point's result is written as soon as its last trial has ended."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from perspective_sim import experiment
from perspective_sim.build import tools
from perspective_sim.build.store import digest
from perspective_sim.engines.engine import Trial, key_of
from perspective_sim.results.folder import ResultFolder
from perspective_sim.results.record import Hashes, Result, SchemeResult
from perspective_sim.sweeps import earlier, forecast
from perspective_sim.sweeps.executors import Executor, LocalExecutor
from perspective_sim.sweeps.points import Point
from perspective_sim.sweeps.runs import TRIALS, Run, Task, still_to_run

log = logging.getLogger(__name__)

Prepared = list[tuple[Task, SchemeResult]]


def _prepare(points: Sequence[Point], out: Path) -> dict[Path, Prepared]:
    """Build everything. The points along a machine's axis share their guests.

    A scheme's result already has its tests if the point's folder held that very trial.
    """
    guests: dict[tuple[str, str, int, str], tuple[Trial, Hashes]] = {}
    prepared: dict[Path, Prepared] = {point.folder: [] for point in points}
    for point in points:
        plan, known = point.experiment, earlier.measurements(out / point.folder)
        for scheme in plan.schemes:
            which = (point.part, plan.workload.name, plan.seed, scheme.name)
            if which not in guests:
                guests[which] = experiment.prepare(plan, scheme, out)
            trial, hashes = guests[which]
            folder = out.absolute() / point.folder / scheme.name
            trial = replace(trial, machine=scheme.machine(plan.machine), out=folder)
            hashes = hashes.model_copy(update={"configuration": plan.configuration_hash(scheme)})
            task = Task(point, scheme.name, trial, key_of(point.engine, trial))
            whole = digest([task.key, plan.workload.statistic])
            run = known.get(whole, SchemeResult(definition={}, trial=whole))
            run = run.model_copy(update={"definition": scheme.model_dump(), "hashes": hashes})
            prepared[point.folder].append((task, run))
    return prepared


def _by_scheme(prepared: Prepared) -> dict[str, SchemeResult]:
    return {task.scheme: run for task, run in prepared}


def _conclude(prepared: Prepared, errors: dict[str, str], home: ResultFolder) -> Result:
    point = prepared[0][0].point
    for task, run in prepared:
        if TRIALS.has(task.key):
            measurement = TRIALS.restore(task.key, [task.trial.console.path])
            experiment.fill_in(run, point.experiment, task.trial, measurement)
        elif not run.tests:
            run.error = errors[task.key]
    folder, runs = home.path / point.folder, _by_scheme(prepared)
    folder.mkdir(parents=True, exist_ok=True)
    earlier.keep_unless_same(home, point.folder, runs)
    return experiment.conclude(point.experiment, point.engine, runs, folder)


def _time_left(executor: Executor, ends: dict[str, float], runs: Sequence[Run]) -> timedelta:
    if isinstance(executor, LocalExecutor):
        return forecast.time_left_on(executor.jobs or tools.cores(), ends, runs)
    # A cluster starts as many as it has room for, so only the pace so far is known.
    return forecast.time_left((r for r in runs if r.label in ends), runs, max(ends.values()))


def run(points: Sequence[Point], executor: Executor, home: ResultFolder) -> list[Result]:
    """One result for each point. A trial that fails stops no other, and runs again next time."""
    prepared = _prepare(points, home.path)
    for folder, planned in prepared.items():  # now, since a run writes over the logs
        earlier.keep_unless_same(home, folder, _by_scheme(planned))
    runs = still_to_run(task for each in prepared.values() for task, run in each if not run.tests)
    awaited = {task.key for run in runs for task in run.tasks}
    keys = {folder: {task.key for task, _ in each} for folder, each in prepared.items()}
    results, errors = dict[Path, Result](), dict[str, str]()
    log.info("%d trials are still to run, in %d runs of a guest", len(awaited), len(runs))

    def write_finished() -> None:
        for folder in prepared:
            if folder not in results and keys[folder].isdisjoint(awaited):
                results[folder] = _conclude(prepared[folder], errors, home)

    write_finished()
    for folder in prepared.keys() - results.keys():
        earlier.set_aside(home.path / folder)

    start, ends = time.monotonic(), dict[str, float]()

    def ended(run: Run, error: str | None) -> None:
        for task in run.tasks:
            awaited.remove(task.key)
            errors[task.key] = error or "its node does not share this machine's cache"
        write_finished()
        ends[run.label] = time.monotonic() - start
        left = _time_left(executor, ends, runs)
        log.info("%d of %d runs have ended; about %s is left", len(ends), len(runs), left)

    executor.perform(runs, ended)
    return [results[point.folder] for point in points]
