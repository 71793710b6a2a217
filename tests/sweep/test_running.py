"""Small sweeps on the qemu engine, and what may befall them."""

import csv
import errno
import shutil
import signal
from pathlib import Path

import pytest

from perspective_sim.build.store import entry_of
from perspective_sim.cli.main import main
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.results import record
from perspective_sim.resuming import Store
from perspective_sim.studies.profile.report import Profile
from perspective_sim.sweeps.runs import TRIALS

pytestmark = pytest.mark.guest


@pytest.fixture
def guest_runs(monkeypatch):
    """The number of trials in each run of a guest that this process starts."""
    runs, measure = [], QemuEngine.measure_together

    def counting(engine, trials, watch):
        runs.append(len(trials))
        return measure(engine, trials, watch)

    monkeypatch.setattr(QemuEngine, "measure_together", counting)
    return runs


def test_an_axis_shares_its_guest_and_a_second_sweep_runs_nothing(sweep_file, tmp_path, guest_runs):
    file = sweep_file('seeds = [0, 1]\naxes.hardware.transmitters = ["loads", "memory"]')
    first, second = tmp_path / "first", tmp_path / "second"
    assert main(["sweep", file, "--out", str(first)]) == 0
    assert main(["sweep", file, "--out", str(second)]) == 0
    assert guest_runs == [3, 3]  # one baseline serves the whole axis
    assert (first / "results.csv").read_text() == (second / "results.csv").read_text()
    assert "±" in (first / "summary.txt").read_text()

    with (first / "results.csv").open() as table:
        rows = [r for r in csv.DictReader(table) if (r["scheme"], r["test"]) == ("fence", "all")]

    def figure(metric):
        chosen = (row for row in rows if row["metric"] == metric)
        return {(row["hardware.transmitters"], row["seed"]): float(row["value"]) for row in chosen}

    holds, cycles = figure("holds_pki"), figure("simulated_cycles")
    assert holds["memory", "0"] > holds["loads", "0"]
    assert cycles["loads", "0"] != cycles["loads", "1"]


def test_further_boots_extend_a_result_and_are_those_of_run(sweep_file, tmp_path, guest_runs):
    command = ["sweep", sweep_file(), "--out", str(tmp_path / "out")]
    assert main(command) == main([*command, "--boots", "2"]) == 0
    assert guest_runs == [2, 2]
    swept = record.load(tmp_path / "out/main/lebench").schemes["fence"]
    [earlier] = (tmp_path / "out/.earlier").glob("*/main/lebench")
    assert (record.load(earlier).schemes["fence"].boots, swept.boots) == (1, 2)

    schemes = f"{tmp_path}/unsafe.toml,{tmp_path}/fence.toml"
    options = ["--scheme", schemes, "--test", "poll-10", "--boots", "2"]
    assert main(["run", "lebench", *options, "--out", str(tmp_path / "run")]) == 0
    assert record.load(tmp_path / "run").schemes["fence"].tests == swept.tests


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda s: s.name)
def test_it_resumes_after_a_signal(sweep_file, start, tmp_path, guest_runs, how):
    file, out = sweep_file("seeds = [1, 2]"), tmp_path / "out"
    process = start(file, "--jobs", 1, "--out", out)
    assert any("1 of 2 runs have ended" in line for line in process.stderr)
    process.send_signal(how)
    assert process.wait() in (130, -signal.SIGKILL)
    [finished] = out.rglob(record.FILE_NAME)
    before = finished.read_text()

    assert main(["sweep", file, "--out", str(out)]) == 0
    assert guest_runs == [2]
    assert finished.read_text() == before
    assert len(list(out.rglob(record.FILE_NAME))) == 2


def test_what_a_full_disk_cuts_short_is_failed_and_runs_again(sweep_file, tmp_path, guest_runs):
    command, copy = ["sweep", sweep_file(), "--out", str(tmp_path / "out")], shutil.copy

    def copy_to_a_full_cache(source, target):
        if str(target).endswith(".partial") and "fence" in source.parts:
            raise OSError(errno.ENOSPC, "No space left on device")
        return copy(source, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shutil, "copy", copy_to_a_full_cache)
        assert main(command) == 1
    point = tmp_path / "out/main/lebench"
    assert record.load(point).failures == {"fence": "[Errno 28] No space left on device"}
    assert main(command) == 0
    assert guest_runs == [2, 1]
    assert not record.load(point).failures


def test_a_result_is_extended_without_the_cache_unless_its_inputs_differ(
    sweep_file, tmp_path, guest_runs
):
    file, point = Path(sweep_file()), tmp_path / "out/main/lebench"

    def sweep_with_no_trial_cached():
        assert main(["sweep", str(file), "--out", str(tmp_path / "out")]) == 0
        for key in kept:
            shutil.rmtree(entry_of(TRIALS.kind, [key]), ignore_errors=True)
        return record.load(point).schemes

    with pytest.MonkeyPatch.context() as patch:
        kept, keep = [], Store.keep
        patch.setattr(Store, "keep", lambda s, key, *rest: (kept.append(key), keep(s, key, *rest)))
        first = sweep_with_no_trial_cached()
        (tmp_path / "dom.toml").write_text('extends = "fence.toml"\npolicy = "dom"')
        file.write_text(file.read_text().replace('"fence.toml"', '"fence.toml", "dom.toml"'))
        second = sweep_with_no_trial_cached()
        assert guest_runs == [2, 1]
        assert second.pop("dom").tests
        assert second == first

        file.write_text(file.read_text() + "machine = 'wide.toml'")
        (tmp_path / "wide.toml").write_text('extends = "paper"\ncore.rob_entries = 256')
        sweep_with_no_trial_cached()
        assert guest_runs == [2, 1, 3]

    replaced = sorted((tmp_path / "out/.earlier").glob("*/main/lebench"))
    assert [list(record.load(folder).schemes) for folder in replaced] == [
        ["unsafe", "fence"],
        ["unsafe", "fence", "dom"],
    ]
    assert record.load(replaced[0]).schemes == first
    assert (replaced[0].parents[1] / "summary.txt").exists()


def test_two_sweeps_at_once_simulate_a_trial_once(sweep_file, start, tmp_path):
    file = sweep_file()
    both = [start(file, "--out", tmp_path / name) for name in ("a", "b")]
    assert [process.wait() for process in both] == [0, 0]
    assert record.load(tmp_path / "a/main/lebench") == record.load(tmp_path / "b/main/lebench")
    assert len(list(tmp_path.rglob("qemu.log"))) == 1


def test_a_folder_takes_one_command_at_a_time(sweep_file, start, tmp_path, capsys):
    process = start(file := sweep_file(), "--out", tmp_path / "out")
    assert any("still to run" in line for line in process.stderr)
    process.send_signal(signal.SIGSTOP)
    assert main(["sweep", file, "--out", str(tmp_path / "out")]) == 2
    assert "another command is writing" in capsys.readouterr().err
    assert main(["run", "lebench", "--out", str(tmp_path / "out/main/lebench")]) == 2
    assert "another command is writing" in capsys.readouterr().err


def test_a_study_runs_once(sweep_file, tmp_path):
    command = ["sweep", sweep_file('studies = ["cacti"]'), "--out", str(tmp_path / "out")]
    made = []
    for _ in range(2):
        assert main(command) == 0
        made.append((tmp_path / "out/cacti/cacti.json").stat().st_mtime_ns)
    assert made[0] == made[1]
    assert not (tmp_path / "out/.earlier").exists()


def test_a_profile_runs_again_only_on_another_machine(sweep_file, tmp_path):
    file = sweep_file(
        '[[profiles]]\nworkloads = ["call-sites"]\nscheme = "fence"\nmachine = "m.toml"'
    )
    stored, made = tmp_path / "out/profiles/m/fence/call-sites/profile.json", []
    for entries in (192, 192, 64):
        (tmp_path / "m.toml").write_text(f'extends = "paper"\ncore.rob_entries = {entries}')
        assert main(["sweep", file, "--out", str(tmp_path / "out")]) == 0
        made.append(stored.stat().st_mtime_ns)
        assert Profile.load_file(stored).machine["core"]["rob_entries"] == entries
    assert made[0] == made[1] != made[2]
