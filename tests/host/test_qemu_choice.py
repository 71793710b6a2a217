"""A QEMU on PATH is used only if the plugin loads in it."""

import json
import os
import shlex

import pytest

from perspective_sim.build import debian, qemu
from perspective_sim.cli.main import main

pytestmark = pytest.mark.guest

REFUSAL = "plugin requires API version 4, but this QEMU supports only a minimum version of 7"


@pytest.fixture
def debians():
    return qemu.unpacked(debian.fetch(*qemu.REQUESTS).root)


@pytest.fixture
def put_on_path(tmp_path, monkeypatch):
    def put(script):
        (program := tmp_path / qemu.PROGRAM).write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        return program

    return put


def doctors_word(capsys):
    main(["doctor", "--json"])
    [check] = [each for each in json.loads(capsys.readouterr().out) if each["name"] == "QEMU"]
    assert check["status"] == "ok"
    return check["detail"]


def test_one_that_loads_the_plugin_is_used(debians, put_on_path, capsys):
    settings = [f"{name}={value}" for name, value in debians.env.items()]
    program = put_on_path(f'exec {shlex.join(["env", *settings, *debians.command])} "$@"')
    assert qemu.get().program == program
    assert f"at {program}, and our plugin loads in it" in doctors_word(capsys)


@pytest.mark.parametrize(
    ("version", "reason"), [("11.1.0", REFUSAL), ("7.2.0", "it is version 7.2.0, and 10 is needed")]
)
def test_any_other_gives_way_to_debians(debians, put_on_path, capsys, version, reason):
    program = put_on_path(
        f'[ "$1" != --version ] || exec echo QEMU emulator version {version}\n'
        f'echo "qemu-system-x86_64: Could not load plugin x.so: {REFUSAL}" >&2; exit 1'
    )
    assert qemu.get() == debians
    said = doctors_word(capsys)
    assert "from Debian, and our plugin loads in it" in said
    assert f"{program} is not used" in said
    assert reason in said
