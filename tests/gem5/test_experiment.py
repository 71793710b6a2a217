"""The command line on gem5, and the controls that show that the views are enforced."""

import csv

import pytest

from perspective_sim.cli.main import main
from perspective_sim.results import record

pytestmark = pytest.mark.gem5

TESTS = "getpid,send-1,read-1,mmap-1,poll-10"
VIEWS = ("isv", "dsv")
AS_FENCE = 'coverage = { threat_model = "spectre", transmitters = "loads" }'
EXACT = "hardware.isv_granule = 1"  # a coarse bit may cover code that is in no function


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    schemes = ["bookkeeping", "fence", "perspective", "control-empty", "control-full"]
    own = tmp_path_factory.mktemp("schemes")
    for view in VIEWS:  # each empty, with the other full and caches that never miss
        (own / f"{view}.toml").write_text(
            f'extends = "control-full"\n{AS_FENCE}\n{EXACT}\nview.{view} = "empty"'
        )
        schemes.append(str(own / f"{view}.toml"))
    arguments = ["--scheme", ",".join(schemes), "--test", TESTS, "--boots", "1", "--out", str(out)]
    assert (
        main(["run", "lebench", "--engine", "gem5", "--machine", "paper-classic", *arguments]) == 0
    )
    assert not record.load(out).failures
    with (out / "results.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["test"] == "all"]
    return {(row["scheme"], row["metric"]): float(row["value"]) for row in rows}


def on_top_of_bookkeeping(figures, scheme):
    return figures[scheme, "overhead_pct"] - figures["bookkeeping", "overhead_pct"]


def test_ideal_caches_are_refused_on_ruby(capsys):
    assert main(["run", "lebench", "--engine", "gem5", "--scheme", "control-full"]) == 2
    assert "use --machine paper-classic" in capsys.readouterr().err


def test_fence_costs_much_and_perspective_less(figures):
    assert figures["fence", "overhead_pct"] > 20
    assert figures["perspective", "overhead_pct"] < figures["fence", "overhead_pct"] / 2
    # Though it holds stores as well, and fence only loads.
    assert 0 < figures["perspective", "holds_pki"] < figures["fence", "holds_fence_pki"]
    assert figures["perspective", "dsv_hit_pct"] > 90
    assert figures["bookkeeping", "holds_pki"] == 0


def test_the_cpi_stack_has_the_regions_cycles_and_shows_what_a_fence_costs(figures):
    assert figures["unsafe", "cpi_held"] == 0
    assert figures["fence", "cpi_held"] > (figures["fence", "cpi"] - figures["unsafe", "cpi"]) / 2
    assert figures["unsafe", "cpi_commit"] > 1 / 8
    assert 80 < figures["unsafe", "kernel_share_pct"] < 100


def test_empty_views_cost_what_fence_does(figures):
    fence = figures["fence", "overhead_pct"]
    assert on_top_of_bookkeeping(figures, "control-empty") == pytest.approx(fence, abs=3)


@pytest.mark.parametrize("view", VIEWS)
def test_either_view_alone_is_a_fence_if_it_is_empty(figures, view):
    fence = figures["fence", "overhead_pct"]
    assert on_top_of_bookkeeping(figures, view) == pytest.approx(fence, abs=3)
    assert figures[view, f"holds_{view}_outside_pki"] == figures[view, "holds_pki"]
    assert figures[view, "holds_pki"] > 0.9 * figures["fence", "holds_pki"]


def test_full_views_and_ideal_caches_cost_only_the_bookkeeping(figures):
    assert on_top_of_bookkeeping(figures, "control-full") == pytest.approx(0, abs=1)
    assert figures["control-full", "isv_hit_pct"] == figures["control-full", "dsv_hit_pct"] == 100


def test_the_guest_survives_page_table_isolation(tmp_path):
    # A page fault's entry code leaves the user's tables, and at once calls text that they lack.
    chosen = ["--scheme", "spot", "--test", "getpid,page-fault-10", "--out", str(tmp_path)]
    assert main(["run", "lebench", "--engine", "gem5", "--boots", "1", *chosen]) == 0
    runs = record.load(tmp_path).schemes
    assert runs["spot"].tests["getpid"].cycles > runs["unsafe"].tests["getpid"].cycles
