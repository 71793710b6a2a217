"""However a command ends, it leaves no simulator, memory or temporary file."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

# A command that has a temporary file, and waits for its input to end.
WAITING = """
import sys, tempfile
from perspective_sim.cli import doctor, main

def wait(*_):
    print(tempfile.mkdtemp(), flush=True)
    sys.stdin.read()
    return []

doctor._checks = wait
sys.exit(main.main(["doctor"]))
"""


def eventually(condition):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


@pytest.mark.parametrize(
    ("start", "how", "status"),
    [
        ("env --default-signal", signal.SIGKILL, -signal.SIGKILL),
        ("env --default-signal", signal.SIGHUP, 130),
        ("nohup", signal.SIGHUP, 0),
    ],
)
def test_temporary_files_go(start, how, status, tmp_path):
    with subprocess.Popen(
        [*start.split(), sys.executable, "-c", WAITING],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        text=True,
    ) as process:
        assert Path(process.stdout.readline().strip()).is_relative_to(tmp_path)
        process.send_signal(how)
        process.communicate()
    assert process.returncode == status
    eventually(lambda: not list(tmp_path.iterdir()))


def simulator_of(process, out):
    """Its folder in /proc, once it has mapped the guest's RAM."""
    assert process.poll() is None
    for each in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            ours = bytes(out) in (each / "cmdline").read_bytes()
            if ours and "memfd:perspective" in (each / "maps").read_text():
                return each
    return None


def has_memory(process):
    with suppress(OSError):
        return bool((process / "maps").read_text())
    return False


@pytest.mark.guest
@pytest.mark.usefixtures("built_kernel")
def test_the_guests_memory_has_no_name_and_its_simulator_dies_with_the_command(tmp_path):
    command = ["run", "lebench", "--scheme", "unsafe", "--size", "paper", "--out", tmp_path]
    with subprocess.Popen([sys.executable, "-m", "perspective_sim", *command]) as process:
        try:
            simulator = eventually(lambda: simulator_of(process, tmp_path))
            maps = (simulator / "maps").read_text().splitlines()
        finally:
            process.kill()
    assert all(line.endswith("(deleted)") for line in maps if "memfd:perspective" in line)
    eventually(lambda: not has_memory(simulator))
