"""No command destroys results, and no two write one folder."""

from pathlib import Path

import pytest

from perspective_sim import measuring
from perspective_sim.cli.main import main
from perspective_sim.errors import InputError
from perspective_sim.results import record
from perspective_sim.results.folder import claim
from perspective_sim.results.record import SchemeResult, Timing
from perspective_sim.studies.checker.findings import Check, Finding
from perspective_sim.studies.checker.report import CheckReport


def contents(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(f): (folder / f).read_text() for f in files if not str(f).startswith(".")}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """`run`, with a stand-in for the guest that takes so many cycles, or ends badly."""

    def command(cycles, error=None, interrupted=False):
        def simulate(plan, engine, out, *_):
            (out / "unsafe").mkdir(exist_ok=True)
            (out / "unsafe/console.txt").write_text(f"{cycles} cycles")
            if interrupted:
                raise KeyboardInterrupt
            counters = {"instructions": 1}
            timing = Timing(cycles=cycles, samples=1, converged=True, counters=counters)
            result = record.Result(
                engine="qemu",
                engine_version="10",
                perspective_version="1",
                workload="lebench",
                size="quick",
                command=[],
                machine=plan.machine.model_dump(),
                schemes={"unsafe": SchemeResult(definition={}, error=error, tests={"a": timing})},
            )
            record.save(result, out)
            return result

        monkeypatch.setattr(measuring, "run", simulate)
        monkeypatch.setattr("perspective_sim.results.tables.render", lambda *_: "")
        monkeypatch.setattr("perspective_sim.cli.run.as_json", lambda _: {})
        return main(["run", "lebench", "--out", str(tmp_path)])

    return command


def test_new_results_take_the_place_and_every_earlier_one_is_kept(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    seen = []
    for cycles in (1, 2, 2, 3):
        assert run(cycles) == 0
        seen.append(contents(tmp_path))
        assert seen[-1].pop("notes.txt") == "mine"
        assert record.load(tmp_path).schemes["unsafe"].tests["a"].cycles == cycles
    assert [contents(folder) for folder in sorted(tmp_path.glob(".earlier/*"))] == seen[:2]
    assert not (tmp_path / ".unfinished").exists()


@pytest.mark.parametrize(
    ("ending", "status"), [({"error": "hung"}, 1), ({"interrupted": True}, 130)]
)
def test_a_run_that_ends_badly_leaves_the_results_in_place(run, tmp_path, capsys, ending, status):
    assert run(1) == 0
    before = contents(tmp_path)
    assert run(2, **ending) == status
    assert contents(tmp_path) == before
    [attempt] = tmp_path.glob(".unfinished/*")
    assert (attempt / "unsafe/console.txt").read_text() == "2 cycles"
    assert str(attempt) in capsys.readouterr().err


def test_a_first_run_that_fails_is_in_the_folder_itself(run, tmp_path):
    assert run(1, error="hung") == 1
    assert record.load(tmp_path).failures == {"unsafe": "hung"}


def test_a_bad_verdict_is_a_finished_result():
    def report(check):
        about = {"engine": "qemu", "engine_version": "10", "machine": {}, "workload": "soak"}
        return CheckReport(**about, checks={"calm": check})

    assert not report(Check(kernel="", found={"wrong-owner": Finding(count=1)})).failed()
    assert report(Check(kernel="", error="hung")).failed()


@pytest.mark.parametrize(
    "command",
    [
        "run redis",
        "demo",
        "profile redis",
        "gadget-study",
        "leak-test --engine qemu",
        "sweep mitigations",
        "slab-study",
        "isv survey",
        "guest /dev/null",
    ],
)
def test_a_folder_takes_one_command_at_a_time(command, tmp_path, capsys):
    with claim(tmp_path / "redis" if command == "demo" else tmp_path):
        assert main([*command.split(), "--out", str(tmp_path)]) == 2
    assert "another command is writing" in capsys.readouterr().err


@pytest.mark.parametrize("sweep_starts", ["first", "second"])
def test_a_sweep_has_its_parts_to_itself_and_no_other_subfolder(tmp_path, sweep_starts):
    sweep, point = claim(tmp_path, [Path("main")]), claim(tmp_path / "main/redis")
    first, second = (sweep, point) if sweep_starts == "first" else (point, sweep)
    with first, claim(tmp_path / "leaks"), pytest.raises(InputError, match="another"), second:
        pass
