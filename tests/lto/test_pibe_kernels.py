"""PIBE on whole kernels. The first run builds six, in about 25 CPU-minutes."""

import pytest

from perspective_sim.cli.main import main
from perspective_sim.results import metrics, record
from perspective_sim.studies.branches.report import BranchReport
from perspective_sim.studies.leaks.matrix import Matrix

pytestmark = [pytest.mark.guest, pytest.mark.slow]

# They run before a CPU has joined the kernel, or as it leaves, or never.
ALWAYS_BARE = {"secondary_startup_64", "machine_real_restart", "__static_call_return"}


def test_the_hardening_survives_the_boot_and_little_of_it_still_runs(tmp_path):
    assert main(["branches", "--scheme", "lto-all,pibe-all", "--out", str(tmp_path)]) == 0
    found = BranchReport.load(tmp_path).schemes
    assert found["lto"].unprotected("return") == found["lto"].total("return")
    for name in ("lto-all", "pibe-all"):
        places = (place for each in found[name].escaped.values() for place in each)
        assert {place.partition("+")[0] for place in places} == ALWAYS_BARE
        assert found[name].kinds["call"].keys() == {"fenced retpoline"}
    plain, optimised = found["lto-all"], found["pibe-all"]
    assert optimised.total("call").runs < plain.total("call").runs / 10
    assert optimised.total("return").runs < plain.total("return").runs * 0.7


def test_the_optimisation_takes_most_of_the_hardenings_cost_away(tmp_path):
    chosen = ["--scheme", "lto-all,pibe-all", "--test", "read-1,poll-10", "--boots", "1"]
    assert main(["run", "lebench", *chosen, "--out", str(tmp_path)]) == 0
    result = record.load(tmp_path)
    plain, optimised = (
        metrics.of_scheme(result, name)["all"]["overhead_pct"] for name in ("lto-all", "pibe-all")
    )
    assert plain > 20
    assert optimised < plain / 2


def test_only_both_retpolines_keep_an_attack_out_of_trusted_code(tmp_path):
    cases = ["mid-function", "mid-function-return", "promoted-target"]
    expected = {
        "lto": [True, True, True],
        "lto-retpolines": [False, True, False],
        "lto-returns": [True, False, True],
        "lto-all": [False, False, False],
        "pibe-all": [False, False, True],
    }
    chosen = ["--scheme", ",".join(expected), "--case", ",".join(cases)]
    assert main(["leak-test", "--engine", "qemu", *chosen, "--out", str(tmp_path)]) == 0
    columns = Matrix.load(tmp_path).schemes
    assert {name: [columns[name].cells[c].leaks for c in cases] for name in expected} == expected


def test_a_hardening_that_does_not_exist_stops_the_boot(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "lto"\nboot_options = ["harden=retpoline"]')
    (tmp_path / "job.sh").write_text("true")
    chosen = ["--scheme", tmp_path / "mine.toml", "--out", tmp_path / "out", tmp_path / "job.sh"]
    assert main(["guest", *map(str, chosen)]) != 0
    [console] = tmp_path.glob("out/**/console.txt")
    assert "harden=retpoline: want retpolines, returns or lvi" in console.read_text()
