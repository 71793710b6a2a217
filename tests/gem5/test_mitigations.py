"""On both engines, a real kernel's mitigations cost what the machine file says."""

from dataclasses import replace

import pytest

from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch

pytestmark = pytest.mark.gem5

ROUNDS, FENCES, PAGES = 20, 5, 16  # as in probes/crossings.c
SYSTEM_CALL, FENCE, ROUND_TRIP = range(3)
INSTRUCTIONS = ("cr3", "verw", "lfence", "ibpb", "spec_ctrl")


@pytest.fixture(params=["gem5", "qemu"])
def regions(request, engine, trial, tmp_path):
    scheme = tmp_path / "everything.toml"
    scheme.write_text(
        'extends = "unsafe"\nboot_options = '
        '["simulated_cpu=meltdown,mds,spec_ctrl", "spectre_v2=ibrs", "spectre_v2_user=on"]'
    )

    def measure(tagged=True, **more):
        costs = (f"mitigations.{name}_cycles={100 + more.get(name, 0)}" for name in INSTRUCTIONS)
        settings = (f"mitigations.tagged_tlbs={tagged}", *costs)
        job = trial("TICK_PHASE=1000000 ./crossings", *settings, boot=str(scheme))
        job = replace(job, sampled=True)
        if request.param == "qemu":
            return QemuEngine().measure_together([job], Watch(900))[0].regions
        return engine.measure(job, Watch(900)).regions

    return measure


def test_each_crossing_pays_for_its_instructions(regions):
    quick = regions()

    def added(region, slow):
        return (slow[region].samples[0] - quick[region].samples[0]) / ROUNDS

    slow = regions(cr3=200, verw=1000, spec_ctrl=2000)
    assert added(SYSTEM_CALL, slow) == pytest.approx(2 * 200 + 1000 + 2 * 2000, abs=50)
    slow = regions(lfence=20, ibpb=10_000)
    assert added(FENCE, slow) == pytest.approx(FENCES * 20, abs=3)
    assert added(ROUND_TRIP, slow) == pytest.approx(2 * 10_000, rel=0.05)
    assert quick[FENCE].samples[0] / ROUNDS / FENCES == pytest.approx(100, abs=5)


def test_tags_keep_a_programs_pages_across_its_system_calls(regions):
    kept, flushed = (
        regions(tagged)[SYSTEM_CALL].counters["dtlb_misses"] for tagged in (True, False)
    )
    assert kept < ROUNDS
    assert flushed >= ROUNDS * PAGES
