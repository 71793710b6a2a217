"""The private root that hosts other than Debian 12 build with, and the two lock files."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mirror import in_place_of_debian
from perspective_sim.build import compiler, debian, host, tools
from perspective_sim.build.debian import pool
from perspective_sim.paths import ROOT, cache_dir

PROGRAM = """
#include <gelf.h>
#include <fstream>
#include <iostream>
int main() { std::cout << elf_version(EV_NONE) << std::ifstream("/proc/self/maps").rdbuf(); }
"""


@pytest.fixture(scope="module")
def root():
    return host.private_root() or host.make_root()


def test_its_compiler_and_what_that_builds_use_nothing_of_the_hosts(root, tmp_path):
    (tmp_path / "main.cc").write_text(PROGRAM)
    with host.using(root):
        tools.run("g++", "-MD", "-flto", "main.cc", "-lelf", "-o", "main", cwd=tmp_path)
    read = re.findall(r"/\S+", (tmp_path / "main.d").read_text())
    loaded = re.findall(r"/\S+\.so\S*", tools.run(tmp_path / "main"))
    assert any("libelf" in path for path in loaded)
    assert [path for path in read if not path.startswith(f"{root}/")] == []
    assert {Path(path).parent for path in loaded} == {cache_dir() / "runtime"}


def test_a_guests_program_does_not_tell_where_the_root_is(root, tmp_path):
    for linking in ("-static", "-shared"):
        with host.using(root):
            tools.run("gcc", linking, "-xc", "-", "-o", tmp_path / "out", stdin="int main() {}")
        assert bytes(root) not in (tmp_path / "out").read_bytes()


def test_its_apt_fetches_and_checks_signatures(root, tmp_path, monkeypatch):
    with host.using(root), in_place_of_debian(tmp_path, monkeypatch) as mirrors:
        mirrors.publish("debian", "bookworm", {"tool": "1"})
        assert debian.for_guest("tool").versions == "tool 1\n"
    assert f"{root}/usr/bin/gpgv" in (tmp_path / "cache/apt/bookworm/apt.conf").read_text()


def test_its_python_is_its_own(root):
    asking = "import ssl, sys; print(sys.version_info[:2], ssl.__file__)"
    said = tools.run(root / "usr/bin/python3.11", "-c", asking)
    assert said == f"(3, 11) {root}/usr/lib/python3.11/ssl.py\n"


def unpack_with_curl(tmp_path, script, folder="cache"):
    (tmp_path / "curl").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "curl").chmod(0o755)
    command = [ROOT / "debian-root", host.LOCK, tmp_path / folder, "host"]
    path = f"{tmp_path}:{os.environ['PATH']}"
    env = {"PATH": path, "PERSPECTIVE_DEBIAN_MIRROR": "file:/own mirror/"}
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("curl", "reason"),
    [
        ("echo no answer >&2; exit 7", "no answer"),
        ('while [ "$1" != --output ]; do shift; done; echo other >"$2"', "another hash"),
    ],
)
def test_a_file_that_cannot_be_had_is_named_and_leaves_no_root(tmp_path, curl, reason):
    done, first = unpack_with_curl(tmp_path, curl), pool.parse(host.LOCK.read_text())[0]
    assert (done.returncode, done.stdout) == (1, "")
    assert f"cannot get Debian's {first.title}" in done.stderr
    assert done.stderr.count(reason) == 4
    assert "file:/own mirror: " in done.stderr
    assert not [*tmp_path.glob("cache/deb/*"), *tmp_path.glob("cache/host/*[0-9a-f]")]


@pytest.mark.parametrize("folder", ["a b", "a'b", "a$b", "a%b", "a\nb"])
def test_a_folder_that_a_script_would_misread_is_refused(tmp_path, folder):
    done = unpack_with_curl(tmp_path, "exit 7", folder)
    assert (done.returncode, "set PERSPECTIVE_CACHE" in done.stderr) == (1, True)


def test_the_roots_lock_has_all_that_debian_12_would_install():
    locked = {package.name for package in pool.parse(host.LOCK.read_text()) if package.sha256}
    assert {
        *tools.needs("build").values(),
        *tools.needs("test").values(),
        *compiler.NAMES,
    } <= locked


def test_the_python_lock_meets_every_requirement_with_a_hash():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lock = (ROOT / "requirements.lock").read_text()
    locked = dict(re.findall(r"^(\S+)==(\S+) .*\n +--hash=sha256:", lock, re.MULTILINE))
    for each in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        assert locked[canonicalize_name(each.name)] in each.specifier, "run ./perspective lock"
