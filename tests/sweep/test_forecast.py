from types import SimpleNamespace

import pytest

from perspective_sim.config.machine import load_machine
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.gem5.engine import Gem5Engine
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.experiment import Experiment
from perspective_sim.sweeps import forecast
from perspective_sim.sweeps.points import Point
from perspective_sim.sweeps.runs import Run, Task


def run_of(size="quick", engine="qemu", schemes=1, name="unsafe"):
    plan = Experiment(load_workload("nginx"), [], load_machine(), size)
    point = Point("main", {}, plan, {"qemu": QemuEngine, "gem5": Gem5Engine}[engine])
    return Run([Task(point, name, SimpleNamespace(guest=SimpleNamespace(seed=0)), "")] * schemes)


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


def left_on(cores, ends, sizes):
    runs = [run_of(size, name=str(i)) for i, size in enumerate(sizes)]
    by_label = {runs[i].label: seconds for i, seconds in ends.items()}
    return forecast.time_left_on(cores, by_label, runs).total_seconds()


@pytest.mark.parametrize(
    ("cores", "ends", "runs", "left"),
    [
        (1, {0: 10}, 4, 30),
        (2, {0: 10}, 12, 50),
        (2, {1: 10}, 3, 10),
        (2, {0: 10, 1: 10, 2: 20}, 12, 40),
        (2, {0: 10, 1: 10}, 2, 0),
        (64, {3: 10}, 12, 0),
    ],
)
def test_runs_under_way_have_done_part_of_their_work(cores, ends, runs, left):
    assert left_on(cores, ends, ["quick"] * runs) == left


def test_one_long_run_is_not_shared_among_the_cores():
    alone = left_on(1, {0: 10}, ["quick", "paper"])
    assert left_on(8, {0: 10}, ["quick", "paper"]) == alone - 10
