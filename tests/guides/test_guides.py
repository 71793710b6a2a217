"""Each guide's commands, exactly as they are written, in an empty folder and with the wheel."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

import perspective_sim
from perspective_sim.build.kernel import series
from perspective_sim.build.kernel.source import source_of
from perspective_sim.build.store import digest
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.paths import ROOT
from perspective_sim.results import metrics, record
from perspective_sim.studies.leaks.matrix import Matrix
from perspective_sim.studies.profile.report import Profile

pytestmark = pytest.mark.guest

HARDWARE, KERNEL, PLOT = "A hardware defence", "A kernel defence", "Plot the results"


def commands_of(guide, *sections):
    """Those below these headings, or all."""
    parts = re.split(r"^## ", (ROOT / f"docs/guides/{guide}.md").read_text(), flags=re.MULTILINE)
    text = "".join(part for part in parts if part.startswith(sections or ""))
    return "".join(re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine").mkdir()
    return tmp_path / "mine"


@pytest.fixture
def follow(site, folder, tmp_path):
    (tmp_path / "bin").mkdir()
    for name, arguments in {"python": "", "perspective": "-m perspective_sim"}.items():
        (tmp_path / "bin" / name).write_text(
            f'#!/bin/sh\nexec "{sys.executable}" {arguments} "$@"\n'
        )
        (tmp_path / "bin" / name).chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "PYTHONPATH": str(site)}

    def run(script):
        installed = digest([site])
        done = subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert digest([site]) == installed
        return done.stdout

    return run


def overheads(folder):
    result = record.load(folder)
    return {s: metrics.of_scheme(result, s)["all"]["overhead_pct"] for s in result.schemes}


@pytest.mark.slow
def test_measure_your_container(follow, folder):
    (folder / "tests").symlink_to(ROOT / "tests")
    assert "actually processed: 20/20" in follow(commands_of("measure-your-container"))
    found = overheads(folder / "measured/run")
    assert found["perspective"] > found["bookkeeping"]
    profile = Profile.load(folder / "measured/profile")
    assert profile.held["data"]["struct page"]["unknown"] > 0
    assert "perspective_select_cache" in profile.bookkeeping
    assert "do_syscall_64" in (folder / "measured/profile/held.svg").read_text()
    assert "Held cycles by cause" in (folder / "measured/report.html").read_text()


def test_remove_a_gadget(follow):
    printed = follow(commands_of("remove-a-gadget"))
    assert "- do_sys_poll" in printed
    before, after = map(int, re.findall(r"^isv_bytes (\d+)", printed, re.MULTILINE))
    assert 0 < before - after < 4096
    assert "The container is still running." in printed


def leaks(folder, scheme):
    return {case: cell.leaks for case, cell in Matrix.load(folder).schemes[scheme].cells.items()}


def check_the_hardware_defence(folder, engine):
    table = perspective_sim.load(folder / "out/thresholds")
    assert set(table["engine"]) == {engine}
    rows = table.query("scheme == 'learnt-isv' and test == 'all'")
    found = rows.set_index(["metric", "parameters.threshold"])["value"]
    assert (found["policy_threshold", 2], found["policy_threshold", 1000]) == (2, 1000)
    assert found["overhead_pct", 2] < found["overhead_pct", 1000]
    assert found["policy_learnt", 2] > found["policy_learnt", 1000]
    stopped = {"bounds-slab": False, "indirect-branch": False}
    assert leaks(folder / "out/learnt-leaks", "learnt-isv") == stopped
    assert leaks(folder / "out/trusting", "learnt-isv") == {"indirect-branch": True}


def test_add_a_hardware_defence(follow, folder):
    printed = follow(commands_of("add-a-defence", HARDWARE, PLOT))
    assert "The promise is broken" in printed
    check_the_hardware_defence(folder, "qemu")
    assert (folder / "overheads.pdf").read_bytes().startswith(b"%PDF")
    for figure in ("overhead", "leaks-qemu"):
        assert "learnt-isv" in (folder / f"out/figures/{figure}.csv").read_text()


@pytest.mark.gem5
def test_add_a_hardware_defence_on_gem5(follow, folder):
    script = commands_of("add-a-defence", HARDWARE).replace(" --engine qemu", "")
    follow(script.replace("\nschemes = ", '\nengine = "gem5"\nboots = 1\nschemes = '))
    check_the_hardware_defence(folder, "gem5")


def test_the_kernel_defences_patch_applies(follow, folder):
    follow(commands_of("add-a-defence", KERNEL).partition("perspective run")[0])
    spec = load_scheme(str(folder / "return-thunk.toml")).kernel
    tree = source_of(spec.linux).working_tree()
    with FileLock(tree / ".in-use.lock"), tempfile.TemporaryDirectory() as staging:
        series.of(spec.linux, spec).stage(tree, Path(staging))
        assert "lea 8(%rsp)" in Path(staging, "arch/x86/lib/retpoline.S").read_text()


@pytest.mark.slow
def test_add_both_defences(follow, folder):
    printed = follow(commands_of("add-a-defence"))
    assert overheads(folder / "out/thunk")["return-thunk"] > 5
    expected = {"return": False, "indirect-branch": True, "bounds-slab": True}
    assert leaks(folder / "out/thunk-leaks", "return-thunk") == expected
    assert re.search(r"thunk-leaks +return-thunk +return +0", printed)
