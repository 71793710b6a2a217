"""Other containers beside the measured one."""

from pathlib import Path

import pytest

from perspective_sim.cli.main import main
from perspective_sim.results import metrics, record

pytestmark = pytest.mark.guest

FAILING = """\
statistic = "mean"
command = ["sh", "-c", "echo out of luck; exit 3"]
sizes.quick = { time_limit_minutes = 1, tests = { none = 1 } }
"""


def run(out, *arguments, status=0):
    assert main(["run", *map(str, arguments), "--boots", "1", "--out", str(out)]) == status
    return record.load(out)


def test_neighbours_take_their_turns_under_their_own_views_and_mark_nothing(tmp_path):
    options = ("nginx", "--scheme", "perspective")
    alone = run(tmp_path / "alone", *options)
    beside = run(tmp_path / "beside", *options, "--neighbour", "redis")
    assert beside.neighbours == beside.inputs.neighbours == ["redis"]
    first, second = (metrics.of_scheme(each, "perspective")["all"] for each in (alone, beside))
    assert second["instructions"] > 1.3 * first["instructions"]
    assert first["view_switches"] < 10 < second["view_switches"]
    # Under nginx's view or none, redis would be held far more.
    assert second["holds_isv_outside_pki"] + second["holds_no_view_pki"] < 2
    assert "nginx quick with 1 neighbour" in (tmp_path / "beside/summary.txt").read_text()


def test_a_neighbour_that_fails_fails_the_run(tmp_path):
    (tmp_path / "workload.toml").write_text(FAILING)
    steady = Path(__file__).parent / "steady"
    options = ("--neighbour", tmp_path, "--scheme", "unsafe")
    error = run(tmp_path / "out", steady, *options, status=1).failures["unsafe"]
    assert error.startswith("neighbour 1 ended with status 3")
    assert "> out of luck" in error
