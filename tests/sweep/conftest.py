import re
import signal
import subprocess
import sys
import uuid

import pytest

from perspective_sim.paths import ROOT

TOKEN = uuid.uuid4().hex


@pytest.fixture
def sweep_file(tmp_path):
    """Gives a small sweep. Its kernel gets an option that no trial in the shared cache has."""
    for name in ("unsafe", "fence"):
        (tmp_path / f"{name}.toml").write_text(
            f'extends = "{name}"\nboot_options = ["mitigations=off", "test={tmp_path.name}{TOKEN}"]'
        )

    def write(rest=""):
        rest = rest if re.search("seeds|boots|precision", rest) else f"boots = 1\n{rest}"
        (path := tmp_path / "small.toml").write_text(
            'workloads = ["lebench"]\ntests = ["poll-10"]\n'
            f'schemes = ["unsafe.toml", "fence.toml"]\n{rest}'
        )
        return str(path)

    return write


def heed_ctrl_c():
    """A shell's background job inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def start():
    """Starts `perspective sweep` as a process of its own."""
    started = []

    def run(*arguments):
        command = [sys.executable, "-m", "perspective_sim", "sweep", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=ROOT, preexec_fn=heed_ctrl_c, **pipes))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()
