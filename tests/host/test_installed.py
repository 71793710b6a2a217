"""The package away from its checkout."""

import json
import os
import subprocess
import sys

import pytest

from perspective_sim.engines.gem5.binary import source_fingerprint


def python(site, *arguments):
    env = {k: v for k, v in os.environ.items() if k != "GEM5"} | {"PYTHONPATH": str(site)}
    return subprocess.check_output([sys.executable, *arguments], cwd=site, env=env, text=True)


def test_it_says_where_its_gem5_ext_is_and_that_is_the_checkouts(site):
    checks = json.loads(python(site, "-m", "perspective_sim", "doctor", "--json"))
    [found] = [check["detail"] for check in checks if check["name"] == "gem5-ext"]
    assert found == str(site / "perspective_sim/share/gem5-ext")
    asking = "from perspective_sim.engines.gem5 import binary as g; print(g.source_fingerprint())"
    assert python(site, "-c", asking).strip() == source_fingerprint()


@pytest.mark.guest
def test_it_measures(site):
    command = ("-m", "perspective_sim", "run", "lebench", "--test", "poll-10", "--json")
    figures = json.loads(python(site, *command, "--boots=1"))["metrics"]
    assert figures["fence"]["all"]["overhead_pct"] > 20
