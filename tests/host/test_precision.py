"""Booting until the overheads are precise, with drawn times in place of a simulator."""

import random

import pytest

from perspective_sim.cli.main import main
from perspective_sim.config.goal import Goal
from perspective_sim.config.machine import load_machine
from perspective_sim.config.sweep import load_sweep
from perspective_sim.errors import InputError
from perspective_sim.report.collection import collect
from perspective_sim.results import metrics, precision, record, tables
from perspective_sim.results.record import Result, SchemeResult, Timing

USUAL = Goal(precision=0.5, budget=1000)


def add_boot(run, cycles, seconds=1):
    counters = {"instructions": 1000, "isv_hits": 3, "isv_misses": 1}
    boot = Timing(cycles=cycles, samples=1, converged=True, counters=counters)
    run.tests["a"] = run.tests["a"].followed_by(boot) if run.tests else boot
    run.host_seconds += seconds
    run.totals = {"isv_entry_bits": 98, "dsv_entry_bits": 46}


def measure(goal, overhead, seconds=1):
    """`overhead` gives each boot's, in %."""
    runs = {name: SchemeResult(definition={}) for name in ("unsafe", "fence")}
    while (more := precision.boots_wanted(goal, runs) - runs["fence"].boots) > 0:
        for _ in range(more):
            add_boot(runs["unsafe"], 100, seconds)
            add_boot(runs["fence"], 100 + overhead(), seconds)
    return runs


def result_of(runs, goal=USUAL, seed=0):
    named = {"engine": "qemu", "engine_version": "1", "perspective_version": "1", "size": "quick"}
    machine = load_machine().model_dump()
    return Result(
        **named, workload="w", command=[], machine=machine, schemes=runs, goal=goal, seed=seed
    )


def overall(runs):
    return metrics.of_scheme(result_of(runs), "fence")["all"]


def in_turn(*values):
    return iter(values).__next__


@pytest.mark.parametrize("spread", [0.2, 0.6, 1.5])
def test_stopping_at_the_precision_leaves_the_interval_honest(spread):
    chance = random.Random(1)
    found = [overall(measure(USUAL, lambda: chance.gauss(3, spread))) for _ in range(200)]
    assert max(each["overhead_ci_pct"] for each in found) <= 0.5
    assert sum(abs(each["overhead_pct"] - 3) <= each["overhead_ci_pct"] for each in found) >= 180


def test_boots_that_agree_stop_at_the_fewest():
    runs = measure(USUAL, lambda: 3)
    assert runs["fence"].boots == precision.FEWEST_BOOTS
    assert "Every mean has reached the precision of ± 0.5" in tables.render(result_of(runs))


@pytest.mark.parametrize(("seconds", "boots"), [(100, 10), (400, 2), (5000, 1)])
def test_the_budget_ends_a_noisy_run_and_the_table_says_so(seconds, boots):
    chance = random.Random(1)
    runs = measure(USUAL, lambda: chance.gauss(3, 10), seconds)
    assert runs["fence"].boots == boots
    text = tables.render(result_of(runs))
    assert "The budget of 1000 CPU-seconds a scheme ended" in text
    assert ("One boot gives no interval" in text) == (boots == 1)
    assert ("overhead_ci_pct" in overall(runs)) == (boots > 1)


def test_a_failed_scheme_or_a_baseline_alone_needs_no_further_boot():
    runs = {"unsafe": SchemeResult(definition={}), "fence": SchemeResult(definition={}, error="x")}
    add_boot(runs["unsafe"], 100)
    assert precision.boots_wanted(USUAL, runs) == 1


def test_the_interval_is_students_and_counters_are_of_one_boot():
    runs = measure(Goal(boots=3), in_turn(1, 2, 3))
    figures = overall(runs)
    assert (figures["overhead_pct"], figures["overhead_ci_pct"]) == pytest.approx((2, 2.484), 1e-3)
    assert (figures["boots"], figures["instructions"], figures["isv_hit_pct"]) == (3, 1000, 75)
    assert "+2.0 ± 2.5" in tables.render(result_of(runs, Goal(boots=3)))


def test_what_slows_both_schemes_in_a_boot_is_no_noise():
    runs = {name: SchemeResult(definition={}) for name in ("unsafe", "fence")}
    for cycles in (100, 200, 300):
        add_boot(runs["unsafe"], cycles)
        add_boot(runs["fence"], cycles * 1.1)
    assert overall(runs)["overhead_ci_pct"] == pytest.approx(0, abs=1e-9)


def test_a_report_counts_each_boot_once(tmp_path):
    for name, seed, overheads in [("a", 0, (1, 2)), ("b", 1, (2, 3))]:
        (tmp_path / name).mkdir()
        runs = measure(Goal(boots=2), in_turn(*overheads))
        record.save(result_of(runs, seed=seed), tmp_path / name)
    [series] = collect([tmp_path]).series
    assert f"{series.get('fence', 'overhead_pct'):.2f}" == "2.00 ± 2.48"
    [series] = collect([tmp_path / "a"]).series
    assert f"{series.get('fence', 'isv_hit_pct'):.0f}" == "75"


@pytest.mark.parametrize(
    "options",
    ["--precision 0", "--precision nan", "--budget -1", "--boots 1001", "--boots 2 --precision 1"],
)
def test_a_goal_that_means_nothing_is_refused(options, tmp_path):
    try:
        status = main(["run", "lebench", *options.split(), "--out", str(tmp_path / "out")])
    except SystemExit as error:
        status = error.code
    assert status == 2
    assert not (tmp_path / "out").exists()


def test_a_sweeps_parts_have_their_own_goals_and_the_command_overrides_them(tmp_path):
    file = tmp_path / "mine.toml"
    top = 'workloads = ["nginx"]\nschemes = ["fence"]\nprecision = 1\n'
    file.write_text(f"{top}parts.a.budget = 9\nparts.b.boots = 2\nparts.c.seeds = [4, 5]")

    def goals(sweep):
        return [part.goal for part in sweep.parts.values()]

    sweep = load_sweep(str(file))
    assert goals(sweep) == [Goal(precision=1, budget=9), Goal(boots=2), Goal(boots=1)]
    finer = [Goal(precision=0.1, budget=9), Goal(precision=0.1), Goal(boots=1)]
    assert goals(sweep.aiming_at(Goal(precision=0.1))) == finer
    assert goals(sweep.aiming_at(Goal(boots=3))) == [Goal(boots=3), Goal(boots=3), Goal(boots=1)]
    file.write_text(f"{top}seeds = [1]")
    with pytest.raises(InputError, match="each seed is one boot"):
        load_sweep(str(file))
