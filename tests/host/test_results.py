import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perspective_sim.config.machine import load_machine
from perspective_sim.results import metrics, record, tables
from perspective_sim.results.kbest import k_best
from perspective_sim.results.record import Result, SchemeResult, Timing


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ([900, 104, 100, 103, 101, 102], (100, True)),
        ([50, 100, 104, 109, 114, 119], (100, True)),  # one lucky sample does not count
        ([100, 101, 102, 103, 200], (100, False)),
    ],
)
def test_k_best(samples, expected):
    assert k_best(samples) == expected


@given(st.lists(st.integers(1000, 1050), min_size=5), st.lists(st.integers(2000, 10**6)))
def test_slow_samples_never_move_k_best(steady, disturbed):
    assert k_best(disturbed + steady) == (min(steady), True)


def run(**tests):
    timings = {
        name: Timing(cycles=cycles, samples=5, converged=name != "b", counters=counters)
        for name, (cycles, counters) in tests.items()
    }
    totals = {"isv_entry_bits": 98, "dsv_entry_bits": 46}
    return SchemeResult(definition={}, tests=timings, totals=totals)


@pytest.fixture
def result():
    small = {"instructions": 1000, "holds_isv_miss": 30, "isv_hits": 9, "isv_misses": 1}
    large = {"instructions": 9000, "holds_dsv_outside": 90, "isv_hits": 10, "isv_misses": 0}
    return Result(
        engine="gem5",
        engine_version="1",
        perspective_version="1",
        workload="work",
        size="quick",
        command=[],
        machine=load_machine().model_dump(),
        schemes={
            "unsafe": run(a=(100, {}), b=(1000, {})),
            "perspective": run(a=(150, small), b=(1100, large)),
            "fence": SchemeResult(definition={}, error="the guest panicked"),
        },
    )


def test_the_csv_has_overheads_rates_and_failures(result):
    reader = csv.DictReader(io.StringIO(metrics.to_csv(result)))
    assert reader.fieldnames == ["engine", "workload", "test", "scheme", "metric", "value"]
    value = {(row["scheme"], row["test"], row["metric"]): float(row["value"]) for row in reader}
    assert value["perspective", "a", "overhead_pct"] == 50
    assert value["perspective", "all", "overhead_pct"] == 30
    assert value["perspective", "a", "holds_isv_miss_pki"] == 30
    assert value["perspective", "all", "holds_pki"] == 12
    assert value["perspective", "all", "isv_hit_pct"] == 95
    assert value["unsafe", "a", "operations_per_second"] == 2e7
    assert value["fence", "all", "failed"] == 1


def test_tables_name_the_engine_and_hide_no_failure(result):
    text = tables.render(result)
    assert text.count("engine gem5") == 3
    rows = [line.split() for line in text.splitlines()]
    assert ["a", "100", "+50.0", "failed"] in rows
    assert ["b", "1,000*", "+10.0*", "failed"] in rows


@pytest.mark.parametrize("name", ["all", "mean"])
def test_a_test_may_have_the_name_of_the_last_row(result, name):
    result.schemes = {"unsafe": run(**{name: (100, {}), "a": (100, {})})}
    result.schemes["fence"] = run(**{name: (150, {}), "a": (110, {})})
    rows = csv.DictReader(io.StringIO(metrics.to_csv(result)))
    fence = [row for row in rows if (row["scheme"], row["metric"]) == ("fence", "overhead_pct")]
    assert {row["test"]: float(row["value"]) for row in fence} == {
        {"all": "all (test)", "mean": "mean"}[name]: 50,
        "a": 10,
        "all": 30,
    }
    lines = [line.split() for line in tables.render(result).splitlines()]
    assert [name, "(test)", "100", "+50.0"] in lines
    assert ["mean", "-", "+30.0"] in lines


def test_without_a_baseline_there_is_no_overhead(result):
    result.schemes["unsafe"] = SchemeResult(definition={}, error="hang")
    assert "overhead_pct" not in metrics.to_csv(result)
    assert ["mean", "failed", "-", "failed"] in [
        x.split() for x in tables.render(result).split("\n")
    ]


def test_a_result_survives_saving(result, tmp_path):
    record.save(result, tmp_path)
    assert record.load(tmp_path) == result


def test_a_scheme_is_held_against_the_baseline_that_it_names(result):
    result.schemes["other"] = run(a=(125, {}), b=(1000, {}))
    result.schemes["perspective"].definition = {"baseline": "other"}
    figures = metrics.of_scheme(result, "perspective")
    assert [figures[test]["overhead_pct"] for test in "ab"] == pytest.approx([20, 10])
    assert "The overhead of perspective is against other." in tables.render(result)
