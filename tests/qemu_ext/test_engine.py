"""Whole runs on the qemu engine."""

import json
import shutil
from pathlib import Path

import pytest

from perspective_sim.cli.main import main
from perspective_sim.paths import WORKLOADS
from perspective_sim.results import metrics, record

pytestmark = pytest.mark.guest

TESTS = "getpid,context-switch,send-1,munmap-10,poll-10"


def run(out, *arguments, status=0):
    assert main(["run", *map(str, arguments), "--boots", "1", "--out", str(out)]) == status
    return record.load(out)


@pytest.fixture(scope="module")
def together(tmp_path_factory):
    schemes = "bookkeeping,fence,perspective,control-empty,control-full"
    return run(tmp_path_factory.mktemp("run"), "lebench", "--scheme", schemes, "--test", TESTS)


def overall(result, scheme, metric="overhead_pct"):
    return metrics.of_scheme(result, scheme)["all"][metric]


def test_the_schemes_rank_as_they_must(together):
    costs = [
        overall(together, scheme) for scheme in ("unsafe", "bookkeeping", "perspective", "fence")
    ]
    assert costs == sorted(set(costs))


def test_the_controls_show_that_the_views_are_enforced(together):
    software = overall(together, "bookkeeping")
    assert overall(together, "control-full") - software == pytest.approx(0, abs=1)
    assert overall(together, "control-empty") - software == pytest.approx(
        overall(together, "fence"), abs=3
    )
    assert overall(together, "control-empty", "holds_isv_outside_pki") > 100


def test_either_view_alone_is_a_fence_if_it_is_empty(tmp_path):
    """The fence has the same guest, and the view caches are ideal."""
    as_fence = 'coverage = { threat_model = "spectre", transmitters = "loads" }'
    for view in ("isv", "dsv"):
        empty = f'extends = "control-full"\n{as_fence}\nview.{view} = "empty"'
        (tmp_path / f"{view}.toml").write_text(empty)
        (tmp_path / f"fenced-{view}.toml").write_text(f'extends = "{view}.toml"\npolicy = "fence"')
    schemes = ",".join(map(str, tmp_path.glob("*.toml")))
    result = run(tmp_path / "out", "lebench", "--scheme", schemes, "--test", TESTS)
    for view in ("isv", "dsv"):
        alone, fenced = (result.schemes[name].tests for name in (view, f"fenced-{view}"))
        # A task's user addresses are in every DSV, so that lets the kernel's copies through.
        share = {"isv": 0, "dsv": 0.05}[view]
        for test, timing in alone.items():
            # The idle task and kernel threads are in no domain.
            held = timing.counters[f"holds_{view}_outside"] + timing.counters["holds_no_view"]
            assert held == pytest.approx(fenced[test].counters["holds_fence"], rel=share, abs=0)
            assert timing.cycles == pytest.approx(fenced[test].cycles, rel=share / 10, abs=0)
        assert overall(result, view) > 20


def test_the_hardware_learns_of_switches_and_freed_pages_from_the_guest(together):
    figures = metrics.of_scheme(together, "perspective")
    assert figures["munmap-10"]["invalidations"] >= 10 * 20
    assert figures["getpid"]["invalidations"] == 0
    assert figures["all"]["dsvmt_walks"] > 0
    assert figures["all"]["holds_isv_outside_pki"] < 2


def test_the_cpi_stack_has_every_cycle_and_shows_what_a_fence_costs(together):
    unsafe, fence = (metrics.of_scheme(together, name)["poll-10"] for name in ("unsafe", "fence"))
    for figures in (unsafe, fence):
        assert figures["cpi"] == pytest.approx(figures["busy_cycles"] / figures["instructions"])
    assert unsafe["cpi_held"] == 0
    assert fence["cpi_held"] > (fence["cpi"] - unsafe["cpi"]) / 2


def test_a_run_repeats_bit_for_bit_whatever_shares_it(together, tmp_path):
    alone = run(tmp_path, "lebench", "--scheme", "perspective", "--test", TESTS)
    for scheme in ("unsafe", "perspective"):
        assert alone.schemes[scheme].tests == together.schemes[scheme].tests
        assert alone.schemes[scheme].totals == together.schemes[scheme].totals


def test_two_cores_save_time_only_if_they_work_at_once(tmp_path):
    result = run(tmp_path, Path(__file__).parent / "two-cores", "--scheme", "unsafe")
    cycles = {name: test.cycles for name, test in result.schemes["unsafe"].tests.items()}
    assert cycles["in-turn"] == pytest.approx(cycles["one-core"], rel=0.05)
    assert cycles["at-once"] == pytest.approx(cycles["one-core"] / 2, rel=0.15)


def test_a_sampled_run_that_changes_cores_lasts_as_long_as_it_works(tmp_path):
    options = ("--size", "moving", "--scheme", "unsafe")
    [timing] = (
        run(tmp_path, Path(__file__).parent / "steady", *options).schemes["unsafe"].tests.values()
    )
    assert timing.counters["skipped_instructions"] > 50_000_000
    assert 400_000 * timing.cycles == pytest.approx(timing.counters["busy_cycles"], rel=0.01)


def test_a_long_run_is_sampled_unless_it_is_to_be_whole(tmp_path, capsys):
    folder = Path(__file__).parent / "steady"
    sampled = run(tmp_path / "sampled", folder, "--scheme", "fence")
    assert "estimated from" in capsys.readouterr().out
    whole = run(tmp_path / "whole", folder, "--scheme", "fence", "--whole")
    assert overall(whole, "unsafe", "skipped_instructions") == 0
    assert overall(sampled, "unsafe", "skipped_instructions") > 10_000_000
    for metric in ("instructions", "busy_cycles", "holds_fence"):
        expected = pytest.approx(overall(whole, "fence", metric), rel=0.005)
        assert overall(sampled, "fence", metric) == expected
    assert overall(sampled, "fence") == pytest.approx(overall(whole, "fence"), abs=0.2)


def test_the_machine_file_is_obeyed(together, tmp_path):
    narrow = run(
        tmp_path,
        "lebench",
        "--scheme",
        "perspective",
        "--test",
        TESTS,
        "--set",
        "hardware.isv_entry_reach=64",
    )
    hits = [overall(result, "perspective", "isv_hit_pct") for result in (together, narrow)]
    assert hits[0] > 97 > hits[1]
    assert overall(narrow, "perspective", "isv_entry_bits") == 98
    refilling = overall(narrow, "perspective", "dtlb_misses")
    assert refilling > overall(together, "perspective", "dtlb_misses")


def test_the_demo_runs_both_workloads_under_four_schemes(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path), "--json"]) == 0
    lebench, redis = json.loads(capsys.readouterr().out)
    for result in (lebench, redis):
        assert list(result["metrics"]) == ["unsafe", "bookkeeping", "fence", "perspective"]
        assert result["metrics"]["fence"]["all"]["overhead_pct"] > 5
        assert result["metrics"]["perspective"]["all"]["overhead_ci_pct"] > 0
    # A region is a whole test of redis-benchmark's, and nothing else.
    assert 10_000 < redis["metrics"]["unsafe"]["get"]["instructions"] / 150 < 60_000


def test_every_lebench_test_passes_its_own_checks(tmp_path):
    folder = shutil.copytree(WORKLOADS / "lebench", tmp_path / "lebench")
    paper = (folder / "workload.toml").read_text().split("[sizes.paper.tests]")[1].split("#")[0]
    once = "".join(f"{line.split()[0]} = 1\n" for line in paper.strip().splitlines())
    with (folder / "workload.toml").open("a") as file:
        file.write(f"[sizes.once]\ntime_limit_minutes = 20\n[sizes.once.tests]\n{once}")
    result = run(tmp_path / "out", folder, "--size", "once", "--scheme", "unsafe")
    assert len(result.schemes["unsafe"].tests) == 36


@pytest.mark.parametrize(
    ("options", "limit", "cause"),
    [(["rdinit=/bin/false"], 300, "the guest panicked"), (["rdinit=/bin/cat"], 5, "time limit")],
)
def test_a_failed_scheme_is_reported_and_the_others_are_kept(
    tmp_path, options, limit, cause, capsys
):
    (tmp_path / "broken.toml").write_text(f'extends = "unsafe"\nboot_options = {options}')
    arguments = ("--scheme", tmp_path / "broken.toml", "--test", "getpid", "--time-limit", limit)
    result = run(tmp_path / "out", "lebench", *arguments, status=1)
    assert cause in result.failures["broken"]
    assert f"broken failed: {result.failures['broken']}" in capsys.readouterr().err
    assert limit < 300 or result.schemes["unsafe"].tests
