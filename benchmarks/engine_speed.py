"""The qemu engine's speed and memory, beside gem5's on the same work. Without $GEM5, it is alone.

Times are CPU seconds. A rate is of all the instructions that a run's figures stand for.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from perspective_sim import measuring
from perspective_sim.config.goal import Goal
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.engine import Measurement, Trial
from perspective_sim.engines.gem5 import binary
from perspective_sim.engines.gem5.engine import Gem5Engine
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.experiment import DEFAULT_SCHEMES, Experiment, prepare
from perspective_sim.results import precision
from perspective_sim.results.tables import render_table

WORKLOAD, SCHEME, LONG = "nginx", "perspective", "quick-x32"
WATCH = Watch(3600)


def experiment(*schemes: str, size: str = "quick") -> Experiment:
    return Experiment(
        load_workload(WORKLOAD), list(map(load_scheme, schemes)), load_machine(), size
    )


def trial_of(size: str, out: Path) -> Trial:
    plan = experiment(SCHEME, size=size)
    return prepare(plan, plan.schemes[0], out)[0]


def rate(run: Measurement) -> float:
    return run.instructions / run.host_seconds


def runs(out: Path, sizes: list[str]) -> Iterator[tuple[str, Measurement]]:
    if os.environ.get("GEM5"):
        yield (
            "gem5, quick",
            Gem5Engine(binary.find()).simulate_in_detail(trial_of("quick", out), WATCH),
        )
    for size in sizes:
        [run] = QemuEngine().measure_together([trial_of(size, out)], WATCH)
        yield f"qemu, {size}", run


def speed(out: Path, sizes: list[str]) -> str:
    found = dict(runs(out, sizes))
    gem5 = found.get("gem5, quick")
    rows = (
        [
            name,
            f"{run.instructions:,}",
            f"{run.start_up_seconds:.1f}",
            f"{run.host_seconds:.1f}",
            f"{rate(run) / 1e6:.2f}",
            f"{rate(run) / rate(gem5):.0f}" if gem5 else "",
            str(run.host_megabytes or ""),
        ]
        for name, run in found.items()
    )
    headings = [
        "run",
        "instructions",
        "set-up",
        "measuring",
        "million a second",
        "times gem5",
        "MB",
    ]
    return render_table(f"One boot of {WORKLOAD} under {SCHEME}", headings, rows)


def usual_run(out: Path) -> str:
    """As `perspective run nginx`."""
    result = measuring.run(replace(experiment(*DEFAULT_SCHEMES), goal=Goal()), QemuEngine(), out)
    # Schemes that share a run each record all of its time.
    seconds = sum({run.start_up_seconds + run.host_seconds for run in result.schemes.values()})
    title = f"{WORKLOAD} under {', '.join(DEFAULT_SCHEMES)} took {seconds:.0f} CPU-seconds."
    return " ".join([title, *precision.in_words(result.goal, result.schemes)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["quick", LONG, "paper"], help="for qemu")
    sizes = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as scratch:
        print(speed(Path(scratch, "speed"), sizes), usual_run(Path(scratch, "usual")), sep="\n\n")


if __name__ == "__main__":
    main()
