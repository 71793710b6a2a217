"""The ownership tests, on Debian's Linux 5.10."""

import os
import subprocess
import sys

import pytest

from perspective_sim.paths import ROOT

pytestmark = [pytest.mark.guest, pytest.mark.slow]


def test_linux_5_10_passes_the_ownership_tests():
    tests = [f"tests/kernel/test_{name}.py" for name in ("ownership", "cgroup_files")]
    command = [sys.executable, "-m", "pytest", "-n0", *tests]
    done = subprocess.run(
        command,
        cwd=ROOT,
        env=os.environ | {"PERSPECTIVE_LINUX": "5.10"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
