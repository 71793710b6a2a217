"""What gem5-ext/ costs in host time, against the same binary's stock MMU. Needs $GEM5.

The runs of a round share one host core, so that whatever else the host does slows them all alike.
"""

import argparse
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.engine import Measurement
from perspective_sim.engines.gem5 import binary
from perspective_sim.engines.gem5.engine import Gem5Engine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.experiment import Experiment, prepare
from perspective_sim.results.tables import render_table

SCHEMES = ("unsafe", "bookkeeping", "fence", "perspective")
TESTS = ("getpid", "send-1", "read-1", "mmap-1", "poll-10")
STOCK = "no extension"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1, help="the fastest counts (default: 1)")
    rounds = parser.parse_args().rounds
    engine, schemes = Gem5Engine(binary.find()), [load_scheme(name) for name in SCHEMES]
    plan = Experiment(load_workload("lebench"), schemes, load_machine(), tests=TESTS)

    with tempfile.TemporaryDirectory() as scratch:
        trials = {scheme.name: prepare(plan, scheme, Path(scratch))[0] for scheme in schemes}
        trials = {STOCK: replace(trials["unsafe"], policy=None)} | trials
        runs: dict[str, list[Measurement]] = {name: [] for name in trials}
        watch = Watch(plan.time_limit)

        def measure(name: str) -> None:
            trial = replace(trials[name], out=Path(scratch, name))
            runs[name].append(engine.simulate_in_detail(trial, watch))

        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        for _ in range(rounds):
            with ThreadPoolExecutor(len(trials)) as threads:
                list(threads.map(measure, trials))

    best = {name: min(each, key=lambda run: run.host_seconds) for name, each in runs.items()}
    stock = best[STOCK]

    def row(name: str, run: Measurement) -> list[str]:
        slowdown = run.host_seconds / stock.host_seconds
        return [
            name,
            " ".join(f"{each.host_seconds:.1f}" for each in runs[name]),
            f"{run.cycles:,}",
            f"{100 * (slowdown * stock.cycles / run.cycles - 1):+.1f}",
            f"{100 * (slowdown * stock.instructions / run.instructions - 1):+.1f}",
        ]

    title = f"Host time of gem5 {engine.version}, on lebench {','.join(TESTS)}"
    headings = ["scheme", "CPU seconds", "cycles", "% more a cycle", "% more an instruction"]
    print(render_table(title, headings, (row(name, run) for name, run in best.items())))


if __name__ == "__main__":
    main()
