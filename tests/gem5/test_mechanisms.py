"""Both engines on the loops of probes/mechanisms.c, each of which leans on one mechanism."""

from dataclasses import replace

import pytest

from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch

pytestmark = pytest.mark.gem5

# A millisecond after a tick, so that the other core has handled its own and is idle.
SCRIPT = "TICK_PHASE=1000000 ./mechanisms"
TOLERANCE = 0.1
# Where the qemu engine is known to differ: its cycles as a share of gem5's, and why.
KNOWN = {
    "loads_of_one_set": (0.35, 1, "misses to one set do not wait for a way"),
    "late_mispredictions": (0.9, 1.6, "a wrong path prefetches nothing"),
    "mispredictions": (0.9, 1.15, "the size of a wrong path is an estimate"),
    "guarded_chains": (0.9, 1.2, "a line takes the link in program order"),
    "stream_with_walks": (0.85, 1.1, "a stream's page walks cost less"),
    "divisions": (1, 1.35, "a division always takes as long"),
    "vector_logic": (0.7, 1, "`pmovmskb` is one micro-op short"),
}


@pytest.mark.parametrize("policy", ["unsafe", "fence", "dom", "stt"])
def test_the_engines_agree_on_each_mechanism(engine, trial, tmp_path, policy):
    coverage = ("hardware.threat_model=spectre", "hardware.transmitters=loads")
    job = replace(trial(SCRIPT, "hardware.scope=all", *coverage, policy=policy), sampled=True)
    reference = engine.measure(job, Watch(900)).regions
    [estimate] = QemuEngine().measure_together([replace(job, out=tmp_path / "qemu")], Watch(900))
    shares = {
        name: estimate.regions[int(number)].samples[0] / reference[int(number)].samples[0]
        for number, name, _ in job.console.reports("region")
    }
    assert len(shares) > 25

    def is_close(name):
        least, most, _ = KNOWN.get(name, (1 - TOLERANCE, 1 + TOLERANCE, ""))
        return least <= shares[name] <= most

    assert {name: share for name, share in shares.items() if not is_close(name)} == {}
