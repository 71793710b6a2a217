"""Whether a gem5 makes the machine that a file describes. A release can change it in silence."""

import json
from collections.abc import Iterator
from pathlib import Path

from perspective_sim.build.store import Input, cached
from perspective_sim.config.machine import LINE_BYTES, Machine, load_machine
from perspective_sim.engines.engine import Region
from perspective_sim.engines.gem5 import chains, script
from perspective_sim.engines.gem5.binary import SCRIPTS, Gem5Binary
from perspective_sim.engines.gem5.chains import Chain
from perspective_sim.engines.qemu.snapshot import nameless_file
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import InputError

TIME_LIMIT_SECONDS = 600
# From a load's issue to its dependant's, O3 adds this to the cache's round trip.
PIPELINE_CYCLES = 1
L2_STRIDE = 32 * LINE_BYTES  # a sample of its sets
# Misses for each step of a chain that fits in a cache, and of one that does not.
FEW, MANY = 0.05, 0.5


def reference(caches: str) -> Machine:
    return load_machine("paper", [f"memory.caches={caches}", "memory.prefetch=false"])


def _chains(machine: Machine) -> dict[tuple[str, bool], Chain]:
    """For each cache, one that fits and one that does not."""
    found = {}
    for fits, share in ((True, 0.75), (False, 2)):
        kb = round(share * 1024)
        found["l1i", fits] = Chain(machine.l1i.size_kb * kb, jumps=True)
        found["l1d", fits] = Chain(machine.l1d.size_kb * kb)
        found["l2", fits] = Chain(machine.l2.size_kb * machine.core.count * kb, L2_STRIDE)
    return found


def _wrong_sizes(cache: str, fits: bool, chain: Chain, region: Region) -> Iterator[str]:
    misses = region.counters[f"{cache}_misses"] / chain.steps
    if misses > FEW if fits else misses < MANY:
        yield (
            f"its {cache.upper()} is too {'small' if fits else 'large'}: "
            f"a chain through {chain.span >> 10} KB has {misses:.2f} misses a step"
        )


def _wrong_latencies(machine: Machine, l1: float, l2: float, dram: float) -> Iterator[str]:
    """From the cycles of a load that ends in each."""
    dram_cycles = machine.memory.latency_ns * machine.core.clock_mhz / 1000
    for name, measured, wanted in (
        ("L1D", l1 - PIPELINE_CYCLES, machine.l1d.latency_cycles),
        ("L2", l2 - l1, machine.l2.latency_cycles),
        ("DRAM", dram - l2, dram_cycles),
    ):
        if abs(measured - wanted) > max(0.5, 0.02 * wanted):
            yield f"its {name} takes {measured:.1f} cycles, not {wanted:g}"


def differences(binary: Gem5Binary, made: Machine, wanted: Machine, out: Path) -> list[str]:
    """How the machine that gem5 makes of one file departs from another, or from the same."""
    plan = _chains(wanted)
    with nameless_file() as ram:
        snapshot = chains.snapshot(list(plan.values()), made, ram)
        settings = {"machine": made.model_dump(), "snapshot": snapshot}
        script.run(binary, "simulate.py", settings, out, Watch(TIME_LIMIT_SECONDS), "calibrating")
    measured = script.measurement_in(out).regions
    regions = {key: measured[index] for index, key in enumerate(plan)}

    found = [text for key in plan for text in _wrong_sizes(*key, plan[key], regions[key])]
    ending_in = (("l1d", True), ("l1d", False), ("l2", False))
    cycles = (regions[key].samples[0] / plan[key].steps for key in ending_in)
    return found or list(_wrong_latencies(wanted, *cycles))


def require_right_machine(binary: Gem5Binary, caches: str) -> None:
    """It is measured once for each binary and kind of caches."""
    machine = reference(caches)

    def measure(out: Path) -> None:
        found = differences(binary, machine, machine, out)
        (out / "differences.json").write_text(json.dumps(found))

    drivers = (SCRIPTS, Path(__file__).parent)
    inputs: list[Input] = [binary.hash, *drivers, machine.model_dump_json()]
    entry = cached("gem5-machine", inputs, measure, f"Measuring this gem5's {caches} caches")
    if found := json.loads((entry / "differences.json").read_text()):
        raise InputError(
            f"{binary.path} (gem5 {binary.identity.version}) does not make the machine that "
            f"paper.toml describes. With {caches} caches, {'; '.join(found)}. "
            "docs/gem5.md names the releases that do"
        )
