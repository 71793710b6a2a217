"""The kernel's tests and the commands, on the other releases that the series is ported to."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import isvgen
from guest_memory import PAGE
from perspective_sim.build import kernel
from perspective_sim.cli.main import main
from perspective_sim.config.kernel import CONFIG_VARIABLE, LINUX_VARIABLE, KernelSpec
from perspective_sim.paths import ROOT
from perspective_sim.results import metrics, record
from perspective_sim.studies.leaks.matrix import Matrix

pytestmark = [pytest.mark.guest, pytest.mark.slow]

EVERYTHING = str(Path(__file__).with_name("everything.config"))


def assert_passes(release, files, *options, config=""):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-n0", *(f"tests/{file}.py" for file in files), *options],
        cwd=ROOT,
        env=os.environ | {LINUX_VARIABLE: release, CONFIG_VARIABLE: config},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def on_6_12(words, *more):
    assert main(["--linux", "6.12", *words.split(), *map(str, more)]) == 0


@pytest.mark.parametrize("release", ["5.10", "6.12"])
def test_a_port_passes_the_ownership_tests(release):
    assert_passes(release, ["kernel/test_ownership", "kernel/test_cgroup_files"])


def test_6_12_has_each_safeguard_and_goes_wrong_without_it():
    assert_passes("6.12", [f"kernel/test_{n}" for n in ("safeguards", "leftovers", "neighbours")])


def test_6_12_keeps_swap_and_drivers_pools_out_of_views():
    assert_passes("6.12", ["kernel/test_neighbours"], "--slow", "-mslow", config=EVERYTHING)


def test_6_12_runs_images_and_gives_them_what_they_read():
    assert_passes("6.12", ["qemu_ext/test_own_image"], "-kruntime or disk", config=EVERYTHING)


def test_the_steps_of_6_12_leak_only_without_their_safeguards():
    steps = "safeguard and not pool and not sockets or descriptor or zeroing or fenced"
    assert_passes("6.12", ["kernel/test_tuning"], "-k", steps)


def test_the_local_page_of_6_12_has_only_what_describes_its_task_and_cpu():
    image = isvgen.KernelImage(kernel.build(KernelSpec("6.12")).vmlinux)
    local = {name for address, _, name in image.variables if address < PAGE}
    assert local - {"const_pcpu_hot"} == {"fixed_percpu_data", "pcpu_hot", "this_cpu_off"}


def test_on_6_12_lebench_costs_far_less_than_fenced(tmp_path):
    on_6_12("run lebench --scheme fence,perspective --boots 1 --out", tmp_path)
    result = record.load(tmp_path)
    fenced, ours = (metrics.of_scheme(result, s)["all"] for s in ("fence", "perspective"))
    assert 0 < ours["overhead_pct"] < fenced["overhead_pct"] / 3


@pytest.mark.parametrize("workload", ["lebench", "redis"])
def test_the_checker_finds_nothing_on_6_12(workload, tmp_path):
    on_6_12(f"check {workload} --out", tmp_path)


def test_on_6_12_a_static_view_has_most_of_a_traced_one(tmp_path):
    on_6_12("isv trace redis -o", tmp_path / "traced")
    on_6_12("isv static redis -o", tmp_path / "static")
    traced, static = (isvgen.load(tmp_path / name) for name in ("traced", "static"))
    assert traced.kernel.release.startswith("6.12.")
    seen, found = ({member.name for member in view.functions} for view in (traced, static))
    assert {"x64_sys_call", "tcp_sendmsg"} <= seen & found
    assert len(seen) / 2 < len(seen & found) <= len(found) < traced.kernel.functions / 2


def test_on_6_12_the_default_schemes_meet_an_active_and_a_passive_attack(tmp_path):
    cases = ["bounds-slab", "indirect-branch"]
    on_6_12("leak-test --engine qemu --case", ",".join(cases), "--out", tmp_path)
    columns = Matrix.load(tmp_path).schemes
    leaks = {name: [column.cells[c].leaks for c in cases] for name, column in columns.items()}
    assert leaks["unsafe"] == leaks["control-open"] == [True, True]
    assert (leaks["dsv-only"], leaks["perspective"]) == ([False, True], [False, False])
