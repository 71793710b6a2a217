"""Builds the C++ test programs with SCons, and runs them."""

import os
import subprocess
import sys

import pytest

from perspective_sim.paths import ROOT


@pytest.mark.parametrize("target", ["hw-test", "model-test"])
def test_program(target):
    scons = [sys.executable, "-m", "SCons", "-s", "-C", ROOT, target]
    built = subprocess.run(scons, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    program = built.stdout.splitlines()[-1].removeprefix(f"{target}: ")
    env = os.environ | {"RC_PARAMS": "seed=1"}
    ran = subprocess.run([program, "--gtest_brief=1"], capture_output=True, text=True, env=env)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "[  PASSED  ] 0 tests" not in ran.stdout
