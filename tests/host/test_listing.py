"""`perspective schemes`, and the commands in `--help`."""

import json

import pytest

from perspective_sim.cli import overview
from perspective_sim.cli.main import main
from perspective_sim.config.scheme_file import built_in_schemes


def listed(capsys, *arguments):
    assert main(["schemes", "--json", *arguments]) == 0
    return {each["name"]: each for each in json.loads(capsys.readouterr().out)}


def test_controls_and_steps_are_listed_only_on_request(capsys):
    usual, every = listed(capsys), listed(capsys, "--all")
    assert every.keys() == built_in_schemes().keys()
    assert not [name for name in usual if name.startswith(("control-", "tuning-"))]
    assert [name for name in every if every[name]["family"] == "Others"] == ["unsafe"]
    needs = [usual[name]["needs"] for name in ("spot", "mitigation-all", "perspective")]
    assert needs == ["nothing", "microcode", "new hardware"]
    assert "store-bypass" in usual["fence"]["attacks_missed"]
    assert usual["perspective"]["attacks_missed"] == []


def test_a_users_file_is_listed_and_keeps_its_promises(capsys, tmp_path):
    (tmp_path / "mine.toml").write_text(
        'extends = "dsv-only"\nfamily = "[b]Mine"\nneeds = "Nothing"'
    )
    mine = listed(capsys, str(tmp_path / "mine.toml"))["mine"]
    assert (mine["listed"], mine["needs"]) == (True, "new hardware")
    assert mine["attacks_stopped"] == listed(capsys, "dsv-only")["dsv-only"]["attacks_stopped"] > 0
    assert main(["schemes", str(tmp_path / "mine.toml")]) == 0
    text = capsys.readouterr().out
    assert "[b]Mine" in text
    assert "mine does not stop: indirect-branch" in text


def test_help_has_each_command_under_its_job(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    sections = {part.split(":")[0]: part for part in capsys.readouterr().out.split("\n\n")}
    for job, commands in overview.JOBS.items():
        assert all(f"\n  {command} " in sections[job] for command in commands)


def test_no_command_is_an_error_that_says_so(capsys):
    with pytest.raises(SystemExit):
        main([])
    assert "COMMAND" in capsys.readouterr().err.splitlines()[-1]
