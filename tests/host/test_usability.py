"""What every command owes a new user: help, completion, errors in words, and a cache in view."""

import argparse
import json
import os
import re
import subprocess
import sys

import pytest
from filelock import FileLock

from perspective_sim.build.housekeeping import KINDS
from perspective_sim.build.store import cached
from perspective_sim.cli import doctor
from perspective_sim.cli.main import main, make_parser
from perspective_sim.paths import PACKAGE, ROOT


def commands(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for each in action.choices.values():
                yield each
                yield from commands(each)


@pytest.mark.parametrize("command", [*commands(make_parser())], ids=lambda parser: parser.prog)
def test_a_command_and_each_of_its_arguments_is_explained(command):
    assert command.description in " ".join(command.format_help().split()).replace("- ", "-")
    arguments = (a for a in command._actions if not isinstance(a, argparse._SubParsersAction))
    assert [argument.dest for argument in arguments if not argument.help] == []


def test_the_manual_names_every_command():
    manual = (ROOT / "docs/configuration.md").read_text()
    names = (command.prog.removeprefix("perspective ") for command in commands(make_parser()))
    assert [name for name in names if f"`{name}" not in manual] == []


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("perspective leak-t", "leak-test"),
        ("perspective run memc", "memcached"),
        ("perspective run nginx --scheme fence,st", "fence,stt"),
        ("perspective sweep mitig", "mitigations"),
        ("perspective isv show pyproj", "pyproject.toml"),
    ],
)
def test_the_shell_is_offered_names(line, offered, tmp_path):
    asking = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    asking["_ARGCOMPLETE_STDOUT_FILENAME"] = str(tmp_path / "answer")
    subprocess.run([sys.executable, "-m", "perspective_sim"], env=os.environ | asking, cwd=ROOT)
    assert (tmp_path / "answer").read_text().split() == [offered]


def test_bash_takes_the_code_for_completion(capsys):
    assert main(["completion"]) == 0
    script = capsys.readouterr().out + "\ncomplete -p perspective"
    assert b"argcomplete" in subprocess.check_output(["bash", "-c", script])


def test_a_fault_of_our_own_is_a_message_too(monkeypatch, capsys):
    monkeypatch.setattr(doctor, "_checks", lambda *_: 1 / 0)
    assert main(["doctor"]) == 1
    assert "internal error: ZeroDivisionError" in capsys.readouterr().err
    monkeypatch.setenv("PERSPECTIVE_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        main(["doctor"])


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PERSPECTIVE_CACHE", str(tmp_path))
    for kind in ("isv", "kernel", "mine"):
        cached(kind, [], lambda out: (out / "file").write_bytes(b"x" * 8192), "")
    (tmp_path / "kernel/my-tree").mkdir()
    with pytest.raises(ZeroDivisionError):
        cached("kernel", ["other"], lambda *_: 1 / 0, "")
    return tmp_path


def listed(capsys):
    capsys.readouterr()
    assert main(["cache", "list", "--json"]) == 0
    return {each["kind"]: each["entries"] for each in json.loads(capsys.readouterr().out)}


def test_cleaning_takes_leftovers_then_a_kind_then_all_and_never_what_is_not_ours(cache, capsys):
    assert listed(capsys) == {"isv": 1, "kernel": 2}
    for arguments, left in (
        ([], {"isv": 1, "kernel": 1}),
        (["ISV"], {"kernel": 1}),
        (["--all"], {}),
    ):
        assert main(["cache", "clean", *arguments]) == 0
        assert listed(capsys) == left
    assert main(["cache", "clean", "mine"]) == 2
    assert len(list(cache.glob("mine/*/file"))) == 1
    assert (cache / "kernel/my-tree").is_dir()


def test_cleaning_leaves_what_is_being_built(cache, capsys):
    [partial] = cache.glob("kernel/*.partial")
    with FileLock(partial.with_suffix(".lock")):
        assert main(["cache", "clean", "--all"]) == 0
    assert listed(capsys) == {"kernel": 1}


def test_cleaning_takes_nothing_that_a_running_command_may_need(cache, capsys, monkeypatch):
    statuses = []

    def clean_meanwhile(*_):
        statuses.extend(main(["cache", "clean", *words]) for words in (["--all"], ["isv"], []))
        return []

    monkeypatch.setattr(doctor, "_checks", clean_meanwhile)
    assert main(["doctor"]) == 0
    assert statuses == [1, 1, 0]
    assert "another command is using" in capsys.readouterr().err
    assert listed(capsys) == {"isv": 1, "kernel": 1}


def test_every_kind_that_is_cached_can_be_listed():
    sources = "".join(path.read_text() for path in PACKAGE.rglob("*.py"))
    assert set(re.findall(r'(?:cached\(\s*|cache_dir\(\) / )"([\w-]+)"', sources)) <= set(KINDS)
