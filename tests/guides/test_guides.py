"""Each guide's commands, exactly as they are written, in a copy of the checkout."""

import csv
import os
import re
import shutil
import subprocess
import sys

import pytest

from perspective_sim.paths import ROOT
from perspective_sim.results import metrics, record
from perspective_sim.studies.leaks.matrix import Matrix
from perspective_sim.studies.profile.report import Profile

pytestmark = pytest.mark.guest


@pytest.fixture
def checkout(tmp_path):
    return shutil.copytree(ROOT, tmp_path / "checkout", ignore=shutil.ignore_patterns(".*", "out"))


@pytest.fixture
def follow(checkout, tmp_path):
    command = tmp_path / "bin/perspective"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m perspective_sim "$@"\n')
    command.chmod(0o755)
    env = os.environ | {
        "PATH": f"{command.parent}:{os.environ['PATH']}",
        "PYTHONPATH": f"{checkout}:{checkout}/isv-gen",
    }

    def run(guide):
        text = (ROOT / f"docs/guides/{guide}.md").read_text()
        script = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
        done = subprocess.run(
            ["sh", "-ec", script], cwd=checkout, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def overheads(folder):
    result = record.load(folder)
    return {s: metrics.of_scheme(result, s)["all"]["overhead_pct"] for s in result.schemes}


def test_measure_your_container(follow, checkout):
    follow("measure-your-container")
    found = overheads(checkout / "measured/run")
    assert found["perspective"] > found["bookkeeping"]
    profile = Profile.load(checkout / "measured/profile")
    assert profile.held["data"]["struct page"]["unknown"] > 0
    assert "perspective_select_cache" in profile.bookkeeping
    assert "do_syscall_64" in (checkout / "measured/profile/held.svg").read_text()
    assert "Held cycles by cause" in (checkout / "measured/report.html").read_text()


def test_remove_a_gadget(follow):
    printed = follow("remove-a-gadget")
    assert "- do_sys_poll" in printed
    before, after = map(int, re.findall(r"^isv_bytes (\d+)", printed, re.MULTILINE))
    assert 0 < before - after < 4096
    assert "The container is still running." in printed


def test_add_a_defence(follow, checkout):
    follow("add-a-defence")
    with (checkout / "out/mine/results.csv").open() as table:
        rows = [
            r for r in csv.DictReader(table) if (r["scheme"], r["test"]) == ("learnt-isv", "all")
        ]
    found = {(r["metric"], int(r["parameters.threshold"])): float(r["value"]) for r in rows}
    assert (found["policy_threshold", 2], found["policy_threshold", 1000]) == (2, 1000)
    assert found["overhead_pct", 2] < found["overhead_pct", 1000]
    assert found["policy_learnt", 2] > found["policy_learnt", 1000]

    def leaks(folder):
        cells = Matrix.load(checkout / folder).schemes["learnt-isv"].cells
        return {case: cell.leaks for case, cell in cells.items()}

    assert leaks("out/mine/leaks") == {"bounds-slab": False, "indirect-branch": False}
    assert leaks("out/trusting") == {"indirect-branch": True}
    for figure in ("overhead", "leaks-qemu"):
        assert "learnt-isv" in (checkout / f"out/mine/figures/{figure}.csv").read_text()
