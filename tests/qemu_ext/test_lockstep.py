"""An idle guest's clock does not depend on how the host schedules QEMU's threads."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from perspective_sim.config.machine import load_machine
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.qemu import stopping
from perspective_sim.engines.supervisor import Watch
from perspective_sim.guest import rootfs
from perspective_sim.guest.job import script_guest

pytestmark = pytest.mark.guest

RUNS, AT_ONCE = 12, 4


def test_runs_that_compete_for_the_host_wake_at_the_same_times(built_kernel, tmp_path):
    rootfs.add_compiled([Path(__file__).with_name("naps.c")], tmp_path / "naps")
    files = {"naps": (tmp_path / "naps").read_bytes()}
    guest = script_guest(built_kernel, (), "guestctl ready; ./naps", files)
    first, watch = Trial(guest, load_machine("paper", ()), None, tmp_path), Watch(600)

    def clock(number):
        trial = replace(first, out=tmp_path / str(number))
        with (
            ready.copy() as start,
            stopping.running(trial, start, stopping.END, trial.out, watch, "") as run,
        ):
            run.arrive()
        [[one], [other]] = trial.console.reports("clock")
        return one, other

    with stopping.ready(first, watch) as ready, ThreadPoolExecutor(AT_ONCE) as pool:
        assert len(set(pool.map(clock, range(RUNS)))) == 1
