"""Untimed runs before the one that is measured."""

import re

import pytest

from archives import Link, docker_files, tar
from perspective_sim.cli.main import main
from perspective_sim.config.scheme_file import files_of_scheme, load_scheme
from perspective_sim.errors import InputError
from perspective_sim.guest import rootfs
from perspective_sim.results import record

COUNTING = 'runs = 3\nafter_each = "echo root after $1"'
FAILS_THE_SECOND_TIME = """\
statistic = "mean"
command = ["sh", "-c", "[ ! -e ran ] || { echo out of luck >&2; exit 3; }; touch ran"]
sizes.quick = { time_limit_minutes = 1, tests = { none = 1 } }
"""


def scheme(folder, rehearsal):
    path = folder / "mine.toml"
    path.write_text(f'extends = "unsafe"\n[rehearsal]\n{rehearsal}\n')
    return str(path)


def run(folder, rehearsal, *arguments):
    options = ["--scheme", scheme(folder, rehearsal), "--boots", 1, "--out", folder / "out"]
    main(["run", *map(str, (*arguments, *options))])
    return record.load(folder / "out").schemes


@pytest.mark.parametrize("rehearsal", ["runs = 0", "runs = 101", 'after_each = "true"'])
def test_it_needs_a_number_of_runs_within_the_limits(tmp_path, rehearsal):
    with pytest.raises(InputError, match=r"rehearsal\.runs"):
        load_scheme(scheme(tmp_path, rehearsal))


def test_a_script_that_starts_with_a_path_is_no_file_of_the_host(tmp_path):
    files = files_of_scheme(scheme(tmp_path, 'runs = 1\nafter_each = "/bin/true"'))
    assert {file.suffix for file in files} == {".toml"}


@pytest.mark.guest
@pytest.mark.parametrize(("workload", "test"), [("lebench", "getpid"), ("redis", "get")])
def test_root_has_a_turn_after_each_run_and_only_the_last_is_timed(tmp_path, workload, test):
    runs = run(tmp_path, COUNTING, workload, "--test", test)
    console = (tmp_path / "out/mine/console.txt").read_text()
    assert re.findall(r"root after (\d+)", console) == ["1", "2", "3"]
    rehearsed, plain = runs["mine"].tests[test], runs["unsafe"].tests[test]
    assert rehearsed.samples == plain.samples
    assert rehearsed.cycles == pytest.approx(plain.cycles, rel=0.15)


@pytest.mark.guest
def test_an_images_command_is_rehearsed_in_its_own_container(tmp_path):
    program = (rootfs.busybox().root / "bin/busybox").read_bytes()
    layer = tar({"bin/busybox": program, "bin/sh": Link("busybox")})
    image = tmp_path / "image.tar"
    image.write_bytes(tar(docker_files([layer], Cmd=["sh", "-c", "echo >>/runs; wc -l </runs"])))
    runs = run(tmp_path, COUNTING, "--image", image)
    assert int(runs["mine"].output) == int(runs["unsafe"].output) + 3


@pytest.mark.guest
def test_a_script_that_fails_fails_the_run(tmp_path):
    failing = "runs = 3\nafter_each = '[ $1 = 1 ]'"
    error = run(tmp_path, failing, "lebench", "--test", "getpid")["mine"].error
    assert "rehearsal.after_each failed after run 2" in error


@pytest.mark.guest
def test_a_rehearsal_that_fails_fails_the_run(tmp_path):
    (tmp_path / "workload.toml").write_text(FAILS_THE_SECOND_TIME)
    error = run(tmp_path, COUNTING, tmp_path)["mine"].error
    assert error.startswith("the container ended with status 3")
    assert "out of luck" in error
    assert "run 2 of the rehearsal failed" in error
