import json
import shutil

import pytest

from perspective_sim.cli.main import main, make_parser
from perspective_sim.engines.gem5 import calibration
from perspective_sim.engines.gem5.binary import source_fingerprint
from perspective_sim.paths import WORKLOADS


@pytest.fixture
def fake_gem5(tmp_path, monkeypatch):
    """A program that answers configs/gem5/identify.py as a gem5 would."""

    def make(differences=(), **changes):
        monkeypatch.setattr(calibration, "differences", lambda *_: differences)
        identity = {"version": "24", "fingerprint": source_fingerprint(), "x86": True}
        identity |= {"mesi_two_level": True, **changes}
        path = tmp_path / "gem5"
        path.write_text(f"#!/bin/sh\necho '@identity {json.dumps(identity)}'\n# {differences}\n")
        path.chmod(0o755)
        return str(path)

    return make


@pytest.mark.parametrize(
    ("identity", "cause"),
    [
        ({"fingerprint": None}, "built without Perspective's extension"),
        ({"fingerprint": "0123"}, "stale Perspective extension"),
        ({"x86": False}, "without the X86 ISA"),
        ({"mesi_two_level": False}, "use --machine paper-classic"),
        ({"differences": ["its L1D is too small"]}, "With ruby caches, its L1D is too small"),
    ],
)
def test_an_unfit_gem5_is_refused(fake_gem5, identity, cause, capsys):
    assert main(["run", "lebench", "--engine", "gem5", "--gem5", fake_gem5(**identity)]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run lebnch", "did you mean 'lebench'"),
        ("run lebench --scheme fence,prespective", "did you mean 'perspective'"),
        ("run lebench --size huge", "the choices are paper, quick, trace"),
        ("run lebench --test getppid", "did you mean 'getpid'"),
        ("run lebench --isv absent.isv", "cannot read absent.isv"),
        ("run lebench --set core.rob_entries=4096", "at most 1024 entries"),
        ("run lebench --set memory.latency_ns=9000", "at most 4000 cycles"),
        ("run lebench --out /dev/null/x", "cannot make the folder"),
        ("run lebench --engine gem5", "pass --gem5 or set $GEM5"),
        ("run lebench --engine gem5 --gem5 /absent", "does not exist"),
        ("run lebench --engine gem5 --gem5 /bin/true", "not a working gem5"),
        ("isv trace redis -o absent/view.isv", "there is no folder absent"),
        ("isv trace redis -o view.isv --scheme fence", "uses no view"),
    ],
)
def test_wrong_input_is_named_before_anything_runs(arguments, cause, capsys, monkeypatch, tmp_path):
    monkeypatch.delenv("GEM5", raising=False)
    monkeypatch.chdir(tmp_path)
    assert main([*arguments.split(), "--json"]) == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert cause in json.loads(printed.out)["error"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("profile redis --scheme fence --scheme stt", "both fence and stt"),
        ("run redis --size quick --size=paper", "both quick and paper"),
        ("--linux 6.1 --linux 5.10 doctor", "both 6.1 and 5.10"),
        ("isv pack view -o a --output b", "both a and b"),
        ("run --image a --image b", "both a and b"),
        ("cacti --set l2.ways=8 --set L2.ways=4", "both l2.ways=8 and L2.ways=4"),
    ],
)
def test_two_values_for_one_are_refused(arguments, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        make_parser().parse_args(arguments.split())
    assert cause in capsys.readouterr().err


def test_lists_add_up_and_a_value_may_be_said_again():
    line = "run redis --scheme a,b --scheme c --size paper --size PAPER --set x=1 --set y=2"
    args = make_parser().parse_args(line.split())
    assert (args.scheme, args.size, args.set) == (["a", "b", "c"], "paper", ["x=1", "y=2"])


@pytest.mark.parametrize("command", ["slab-study redis", "audit --workload redis --workload"])
def test_two_workloads_of_one_name_are_refused(command, tmp_path, capsys):
    mine = shutil.copytree(WORKLOADS / "redis", tmp_path / "redis")
    assert main([*command.split(), str(mine)]) == 2
    assert "two different workloads are named redis" in capsys.readouterr().err


def test_doctor_says_what_to_do(fake_gem5, capsys, monkeypatch):
    def checks(*arguments):
        status = main(["doctor", "--json", *arguments])
        return status, {check["name"]: check for check in json.loads(capsys.readouterr().out)}

    monkeypatch.delenv("GEM5", raising=False)
    status, found = checks()
    assert (status, found["gem5"]["status"]) == (0, "absent")
    assert checks("--gem5", fake_gem5())[1]["gem5"]["status"] == "ok"
    assert checks("--gem5", fake_gem5(fingerprint="0"))[0] == 1
    assert checks("--gem5", fake_gem5(["its L2 is too small"]))[0] == 1

    monkeypatch.setenv("PATH", "/absent")
    monkeypatch.setattr("perspective_sim.build.host.private_root", lambda: None)
    status, found = checks()
    assert status == 1
    assert "sudo apt-get install apt bc bison" in found["build tools"]["detail"]
