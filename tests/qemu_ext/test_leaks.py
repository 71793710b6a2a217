"""The corners of the leak matrix, on the qemu engine."""

import shutil

import pytest

from perspective_sim.cli.main import main
from perspective_sim.paths import ROOT
from perspective_sim.resuming import Store
from perspective_sim.studies.leaks import runner, stage
from perspective_sim.studies.leaks.matrix import Column, Matrix


@pytest.mark.guest
def test_the_dsv_stops_an_active_attack_and_the_isv_a_passive_one(tmp_path):
    cases = ["bounds-slab", "indirect-branch", "store-bypass"]
    chosen = ["--scheme", "fence,dsv-only,perspective", "--case", ",".join(cases)]
    assert main(["leak-test", "--engine", "qemu", *chosen, "--out", str(tmp_path)]) == 0
    matrix = Matrix.load(tmp_path)
    assert {n: [str(column.cells[c]) for c in cases] for n, column in matrix.schemes.items()} == {
        "unsafe": ["LEAKS", "LEAKS", "LEAKS"],
        "fence": ["stopped", "stopped", "LEAKS"],
        "dsv-only": ["stopped", "LEAKS", "stopped"],
        "perspective": ["stopped", "stopped", "stopped"],
    }


@pytest.mark.guest
def test_taint_stops_a_branch_on_the_secret_and_retpolines_a_secret_in_a_register(tmp_path):
    cases = ["secret-branch", "first-transmitter"]
    chosen = ["--scheme", "dom,stt,spot", "--case", ",".join(cases)]
    assert main(["leak-test", "--engine", "qemu", *chosen, "--out", str(tmp_path)]) == 0
    columns = Matrix.load(tmp_path).schemes
    assert {name: [str(column.cells[c]) for c in cases] for name, column in columns.items()} == {
        "unsafe": ["LEAKS", "LEAKS"],
        "dom": ["stopped", "stopped"],
        "stt": ["stopped", "LEAKS"],
        "spot": ["LEAKS", "stopped"],
    }


@pytest.mark.guest
def test_only_hardened_branches_keep_an_attack_out_of_trusted_code(tmp_path):
    cases = ["promoted-target", "mid-function", "function-entry", "mid-function-return"]
    chosen = ["--scheme", "perspective,spot-nopti", "--case", ",".join(cases)]
    assert main(["leak-test", "--engine", "qemu", *chosen, "--out", str(tmp_path)]) == 0
    columns = Matrix.load(tmp_path).schemes
    assert {name: [column.cells[c].leaks for c in cases] for name, column in columns.items()} == {
        "unsafe": [True, True, False, True],
        "perspective": [True, True, False, True],
        "spot-nopti": [False, False, False, True],
    }


@pytest.mark.guest
def test_resuming_runs_only_what_is_missing_or_had_other_inputs(tmp_path, monkeypatch):
    ran, perform = [], runner.perform

    def interrupted_at_perspective(engine, trials, plays, watch):
        ran.append([trial.out.name for trial in trials])
        if ran == [["unsafe"], ["perspective"]]:
            raise KeyboardInterrupt
        return perform(engine, trials, plays, watch)

    monkeypatch.setattr(runner, "perform", interrupted_at_perspective)
    monkeypatch.setattr(runner, "COLUMNS", Store(str(cache := tmp_path / ".cache"), Column))
    command = ["leak-test", "--engine", "qemu", "--case", "bounds-slab", "--jobs", "1", "--resume"]
    command += ["--out", str(tmp_path), "--scheme"]
    assert main([*command, "perspective"]) == 130
    assert not (tmp_path / Matrix.FILE_NAME).exists()

    assert main([*command, "perspective"]) == 0
    columns = Matrix.load(tmp_path).schemes.values()
    assert [column.cells["bounds-slab"].leaks for column in columns] == [True, False]
    shutil.rmtree(cache)
    assert main([*command, "perspective"]) == 0
    assert ran[2:] == [["perspective"]]
    assert main([*command, "unsafe", "--set", "l2.ways=8"]) == 0
    assert ran[3:] == [["unsafe"]]


@pytest.mark.guest
@pytest.mark.parametrize("container", ["attacker", "victim"])
def test_an_actor_that_dies_fails_the_run_and_is_named(tmp_path, monkeypatch, container):
    youngest = f"$(tail -n 1 /sys/fs/cgroup/{container}/cgroup.procs)"  # the victim's is its child
    killing = f"sleep 1; kill -KILL {youngest}; sleep 1; bin/leak direct"
    monkeypatch.setattr(stage, "SCRIPT", stage.SCRIPT.replace("bin/leak direct", killing))
    chosen = ["--scheme", "unsafe", "--case", "bounds-slab", "--time-limit", "120"]
    assert main(["leak-test", "--engine", "qemu", *chosen, "--out", str(tmp_path)]) == 1
    error = Matrix.load(tmp_path).schemes["unsafe"].error
    assert f"the {container} has died" in error
    assert "time limit" not in error


@pytest.mark.guest
@pytest.mark.slow
@pytest.mark.parametrize("kind", ["active", "passive", "trusted", "harmless"])
def test_it_agrees_with_gem5s_reference_matrix_on_every_case(tmp_path, kind):
    reference = Matrix.load(ROOT / "results/paper-gem5/leak-test")
    on_gem5, cases = reference.schemes, {n for n, c in reference.cases.items() if c["kind"] == kind}
    chosen = ["--scheme", ",".join(on_gem5), "--case", ",".join(sorted(cases))]
    assert main(["leak-test", "--engine", "qemu", *chosen, "--out", str(tmp_path)]) == 0
    qemu = Matrix.load(tmp_path)
    assert qemu.cases.keys() == cases
    for scheme in on_gem5:
        ours, theirs = qemu.schemes[scheme].cells, on_gem5[scheme].cells
        assert {c: ours[c].leaks for c in qemu.cases} == {c: theirs[c].leaks for c in qemu.cases}
