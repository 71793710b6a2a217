from types import SimpleNamespace

import pytest

from perspective_sim.config.machine import load_machine
from perspective_sim.config.workload import load_workload
from perspective_sim.experiment import Experiment
from perspective_sim.sweep import forecast
from perspective_sim.sweep.points import Point
from perspective_sim.sweep.runs import Run, Task


def run_of(size="quick", engine="qemu", schemes=1):
    plan = Experiment(load_workload("nginx"), [], load_machine(), size)
    point = Point("main", {}, plan, SimpleNamespace(name=engine))
    return Run([Task(point, "unsafe", None, "")] * schemes)


def seconds_left(after, before):
    return forecast.time_left([after], [after, *before], seconds=10).total_seconds()


def test_runs_that_are_alike_take_equally_long():
    assert seconds_left(run_of(), [run_of()] * 3) == 30
    assert seconds_left(run_of(), []) == 0


@pytest.mark.parametrize(
    ("longer", "at_least"),
    [({"size": "paper"}, 100), ({"engine": "gem5"}, 20), ({"schemes": 8}, 1.5)],
)
def test_a_longer_run_counts_for_more(longer, at_least):
    assert seconds_left(run_of(), [run_of(**longer)]) > 10 * at_least
    assert seconds_left(run_of(**longer), [run_of()]) < 10 / at_least
