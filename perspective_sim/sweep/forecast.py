"""How long the rest of a sweep will take. Its runs may differ a thousandfold in length."""

from collections.abc import Iterable
from datetime import timedelta

from perspective_sim.experiment import Experiment
from perspective_sim.sweep.runs import Run

# In the time that the qemu engine takes to model one scheme on a workload's `quick` size.
START_UP = 2
EACH_FURTHER_SCHEME = 0.4
SLOWDOWN = {"gem5": 50}


def _relative_load(plan: Experiment) -> float:
    quick = plan.workload.sizes.get("quick", plan.size)
    return sum(plan.size.tests.values()) / sum(quick.tests.values())


def effort(run: Run) -> float:
    """Roughly in proportion to its time."""
    point, further = run.tasks[0].point, len(run.tasks) - 1
    modelling = _relative_load(point.experiment) * (1 + EACH_FURTHER_SCHEME * further)
    return SLOWDOWN.get(point.engine.name, 1) * (START_UP + modelling)


def time_left(ended: Iterable[Run], every: Iterable[Run], seconds: float) -> timedelta:
    """If the rest go at the pace of those that have ended, in so many seconds."""
    done = sum(map(effort, ended))
    return timedelta(seconds=max(0, round(seconds * (sum(map(effort, every)) - done) / done)))
