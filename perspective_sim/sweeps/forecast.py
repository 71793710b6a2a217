"""How long the rest of a sweep will take. Its runs may differ a thousandfold in length."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

from perspective_sim.experiment import Experiment
from perspective_sim.sweeps.runs import Run

# In the time that the qemu engine takes to model one scheme on a workload's `quick` size.
START_UP = 2
EACH_FURTHER_SCHEME = 0.4


def _relative_load(plan: Experiment) -> float:
    quick = plan.workload.sizes.get("quick", plan.size)
    return sum(plan.size.tests.values()) / sum(quick.tests.values())


def effort(run: Run) -> float:
    """Roughly in proportion to its time."""
    point, further = run.tasks[0].point, len(run.tasks) - 1
    modelling = _relative_load(point.experiment) * (1 + EACH_FURTHER_SCHEME * further)
    return point.engine.slowdown * (START_UP + modelling)


def time_left(ended: Iterable[Run], every: Iterable[Run], seconds: float) -> timedelta:
    """If the rest go at the pace of those that have ended, in so many seconds."""
    done = sum(map(effort, ended))
    return timedelta(seconds=max(0, round(seconds * (sum(map(effort, every)) - done) / done)))


def time_left_on(cores: int, ends: Mapping[str, float], every: Sequence[Run]) -> timedelta:
    """Counts the runs under way too, given that each starts in turn once a core is free.

    `ends` has the seconds since the start at which runs ended, by their labels.
    """
    now, starts = max(ends.values()), [0.0] * cores + sorted(ends.values())
    started = list(zip(every, starts, strict=False))
    ended = [(run, ends[run.label] - start) for run, start in started if run.label in ends]
    pace = sum(seconds for _, seconds in ended) / sum(effort(run) for run, _ in ended)
    due = (start + pace * effort(run) for run, start in started if run.label not in ends)
    free_at = sorted(max(now, each) for each in due)
    for run in every[len(started) :]:
        heapq.heapreplace(free_at, free_at[0] + pace * effort(run))
    return timedelta(seconds=round(max(free_at, default=now) - now))
