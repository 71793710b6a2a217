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
    result = run(
        tmp_path, "redis", "--test", "get", "--scheme", "perspective", "--neighbour", "nginx"
    )
    assert result.neighbours == result.inputs.neighbours == ["nginx"]
    assert "redis quick-x8 with 1 neighbour" in (tmp_path / "summary.txt").read_text()
    figures = metrics.of_scheme(result, "perspective")["all"]
    assert figures["view_switches"] > 50
    # Under redis's view or none, nginx would be held far more.
    assert figures["holds_isv_outside_pki"] + figures["holds_no_view_pki"] < 5


def test_a_neighbour_that_fails_fails_the_run(tmp_path):
    (tmp_path / "workload.toml").write_text(FAILING)
    steady = Path(__file__).parent / "steady"
    options = ("--neighbour", tmp_path, "--scheme", "unsafe")
    error = run(tmp_path / "out", steady, *options, status=1).failures["unsafe"]
    assert error.startswith("neighbour 1 ended with status 3")
    assert "> out of luck" in error
