"""Checkpoints, and the ways in which a run ends badly."""

import json
from dataclasses import replace

import pytest

from perspective_sim.engines.qemu import stopping
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError

pytestmark = pytest.mark.gem5

IN_A_DOMAIN = """
mkdir /sys/fs/cgroup/a
cd /sys/fs/cgroup/a
echo 1 >perspective.enable
echo 0 >cgroup.procs
guestctl ready
/job/latency
"""


def test_a_busy_o3_core_drains_into_a_checkpoint_that_keeps_its_view(engine, trial, tmp_path):
    job = trial(IN_A_DOMAIN, "memory.caches=classic", policy="perspective", boot="perspective")
    watch, saved = Watch(900), tmp_path / "saved"
    with stopping.ready(job, watch) as ready:
        engine.simulate(job, ready, tmp_path / "first", watch, "", markers=2, checkpoint=saved)
        engine.simulate(job, ready, job.out, watch, "", restore=saved)

    job.console.require_success()
    stats = (job.out / "stats.txt").read_text().splitlines()

    def total(name):
        return sum(int(line.split()[1]) for line in stats if f".perspective.{name} " in line)

    # The view has no code, and its pages are found through the restored registers.
    assert total("holds_isv_outside") > 1000
    assert total("cycles_held") > total("holds_isv_outside")
    assert total("dsv_hits") > total("dsv_misses") >= total("dsvmt_walks") > 0
    assert total("squashed_while_held") > 0
    assert json.loads((job.out / "measurement.json").read_text())["regions"]


def test_the_extension_changes_no_cycle_under_unsafe(engine, trial):
    job = trial("./latency")
    with_it, stock = (engine.measure(replace(job, policy=p), Watch(900)) for p in ("unsafe", None))
    assert (with_it.cycles, with_it.instructions) == (stock.cycles, stock.instructions)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo the last words", "(?s)before it was ready.*the last words"),
        ("guestctl ready; echo the last words; false", "(?s)status 1.*the last words"),
        (
            "guestctl ready; echo the last words; sleep 1000",
            "(?s)the guest hangs: no marker.*the last words",
        ),
        (
            "echo 1 >/proc/sys/vm/panic_on_oom; guestctl ready;"
            "echo 1000000 >/proc/sys/vm/min_free_kbytes; ls",
            "panicked",
        ),
    ],
    ids=["early failure", "late failure", "hang", "panic"],
)
def test_a_bad_end_is_reported_with_its_cause_and_the_console(engine, trial, script, cause):
    with pytest.raises(RunError, match=cause):
        engine.measure(trial(script), Watch(900))
