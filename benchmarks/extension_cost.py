"""What gem5-ext/ costs in host time, against the same binary's stock MMU. Needs $GEM5."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines import gem5_binary
from perspective_sim.engines.engine import Measurement
from perspective_sim.engines.gem5 import Gem5Engine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.experiment import Experiment, prepare
from perspective_sim.results.tables import render_table

SCHEMES = ("unsafe", "bookkeeping", "fence", "perspective")
TESTS = ("getpid", "send-1", "read-1", "mmap-1", "poll-10")
STOCK = "no extension"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts (default: 3)")
    rounds = parser.parse_args().rounds
    engine, schemes = Gem5Engine(gem5_binary.find()), [load_scheme(name) for name in SCHEMES]
    plan = Experiment(load_workload("lebench"), schemes, load_machine(), tests=TESTS)

    with tempfile.TemporaryDirectory() as scratch:
        trials = {scheme.name: prepare(plan, scheme, Path(scratch))[0] for scheme in schemes}
        trials = {STOCK: replace(trials["unsafe"], policy=None)} | trials
        runs: dict[str, list[Measurement]] = {name: [] for name in trials}
        for _ in range(rounds):
            for name, trial in trials.items():
                runs[name].append(engine.simulate_in_detail(trial, Watch(plan.time_limit)))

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
