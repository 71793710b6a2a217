"""The simulated machine is the one that the machine file describes."""

import gzip

import pytest

from guest_memory import IMAGE_BASE, run_and_keep_memory
from isvgen.callgraph import ALTERNATIVE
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


def test_qemu_and_gem5_make_the_kernel_patch_in_the_same_code(
    engine, trial, kernel_image, tmp_path
):
    """Or a view that was traced in QEMU would lack code that runs in gem5."""
    job = trial("guestctl ready")
    checkpoint = engine.ready_checkpoint(job, Watch(900))
    with gzip.open(next(checkpoint.glob("*.pmem"))) as file:
        in_gem5 = file.read(64 << 20)
    _, in_qemu = run_and_keep_memory(job.guest, kernel_image, tmp_path)

    patched, different = 0, set()
    table = kernel_image.table("__alt_instructions", "__alt_instructions_end", ALTERNATIVE)
    for record, (offset, _, _, size, _) in table:
        if function := kernel_image.function_at(record + offset):
            site = slice(record + offset - IMAGE_BASE, record + offset - IMAGE_BASE + size)
            patched += in_gem5[site] != kernel_image.read(record + offset, size)
            if in_gem5[site] != in_qemu.ram[site]:
                different.add(function.name)
    assert patched > 100
    # QEMU accepts any MSR, so the kernel finds SSBD there. No task here asks for it.
    assert different <= {"__switch_to_xtra", "speculation_ctrl_update", "x86_virt_spec_ctrl"}
