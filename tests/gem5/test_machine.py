"""The simulated machine is the one that the machine file describes."""

import pytest

from perspective_sim.engines.gem5 import calibration, script
from perspective_sim.engines.qemu import stopping
from perspective_sim.engines.supervisor import Watch

pytestmark = pytest.mark.gem5

LOADS = 2048
# From a load's issue to its dependant's, O3 adds this to the cache's round trip.
PIPELINE_CYCLES = 1


@pytest.mark.parametrize("caches", ["ruby", "classic"])
def test_each_level_has_its_latency(engine, trial, caches):
    chase = trial("./latency", f"memory.caches={caches}", "memory.prefetch=false")
    regions = engine.measure(chase, Watch(900)).regions
    l1, l2, dram = (regions[level].samples[0] / LOADS for level in range(3))
    assert (l1 - PIPELINE_CYCLES, l2 - l1, dram - l2) == pytest.approx((2, 8, 100), 0.02, 0.5)
    for level in range(3):
        counters = regions[level].counters
        assert counters["busy_cycles"] == pytest.approx(regions[level].samples[0], rel=0.01)
        assert counters["stack_memory"] > 0.25 * counters["busy_cycles"]
        misses = [counters[f"{cache}_misses"] / LOADS for cache in ("l1d", "l2")]
        assert misses == pytest.approx([int(level > 0), int(level > 1)], abs=0.05)


@pytest.mark.parametrize("caches", ["ruby", "classic"])
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({}, []),
        ({"l1i": {"size_kb": 16}}, ["its L1I is too small"]),
        ({"l1d": {"size_kb": 64}}, ["its L1D is too large"]),
        ({"l2": {"size_kb": 1024}}, ["its L2 is too small"]),
        ({"l2": {"latency_cycles": 9}}, ["its L2 takes 9"]),
        ({"memory": {"latency_ns": 55}}, ["its DRAM takes 1"]),
    ],
    ids=str,
)
def test_calibration_tells_another_machine_from_the_files(engine, tmp_path, caches, change, said):
    wanted = calibration.reference(caches)
    found = calibration.differences(engine.binary, wanted.changed(change, ""), wanted, tmp_path)
    assert len(found) == len(said), found
    assert all(map(str.startswith, found, said)), found


def test_a_core_that_is_woken_as_it_halts_does_not_sleep_on(engine, trial):
    job, watch = trial("./wakeups"), Watch(900)

    def longest_wait(stock_apic):
        engine.simulate(job, ready, job.out, watch, "", stock_apic=stock_apic)
        job.console.require_success()
        return max(script.measurement_in(job.out).regions[0].samples)

    with stopping.ready(job, watch) as ready:
        assert longest_wait(stock_apic=False) < 100_000
        assert longest_wait(stock_apic=True) > 1_000_000


def test_the_guest_keeps_its_clock_its_second_core_and_its_registers(engine, trial):
    found = engine.measure(trial("./handover"), Watch(900))
    # Two milliseconds of sleep, and the time to wake.
    assert 4_000_000 < found.regions[0].samples[0] < 4_400_000
    assert found.counters["busy_cycles"] < found.cycles
