"""The qemu engine's speed and memory, against gem5's O3 on the same work.

Times are CPU seconds from the guest's ready marker to its end. Without $GEM5, gem5 is left out.
"""

import argparse
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import Workload, load_workload
from perspective_sim.engines.engine import Measurement, Trial
from perspective_sim.engines.gem5 import binary
from perspective_sim.engines.gem5.engine import Gem5Engine
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.experiment import Experiment, prepare
from perspective_sim.results.tables import render_table

RUNS = (
    ("unsafe",),
    ("unsafe", "fence"),
    ("perspective",),
    ("perspective", "bookkeeping"),
    ("bookkeeping",),
    ("bookkeeping", "perspective"),
)
REQUESTS = (400, 4_000)
WATCH = Watch(3600)


def trial_of(workload: Workload, scheme: str, out: Path) -> Trial:
    tests = [test for test in workload.size("quick").tests if not test.endswith("-1000")]
    plan = Experiment(workload, [load_scheme(scheme)], load_machine(), tests=tests)
    return prepare(plan, plan.schemes[0], out)[0]


def in_qemu(workload: Workload, schemes: tuple[str, ...], out: Path, rounds: int) -> Measurement:
    trials = [replace(trial_of(workload, s, out), out=out / str(i)) for i, s in enumerate(schemes)]
    runs = (QemuEngine().measure_together(trials, WATCH)[0] for _ in range(rounds))
    return min(runs, key=lambda run: run.host_seconds)


def speed(out: Path, rounds: int) -> str:
    lebench, rows = load_workload("lebench"), []
    runs = {schemes: in_qemu(lebench, schemes, out, rounds) for schemes in RUNS}
    for schemes, run in runs.items():
        added = run.host_seconds / runs[schemes[:1]].host_seconds - 1
        note = f"the second adds {added:.0%}" if len(schemes) > 1 else ""
        rows.append([f"qemu: {' + '.join(schemes)}", *figures(run), note])
    if os.environ.get("GEM5"):
        engine = Gem5Engine(binary.find())
        run = engine.simulate_in_detail(trial_of(lebench, "unsafe", out), WATCH)
        times = run.host_seconds / runs["unsafe",].host_seconds
        rows.append(["gem5: unsafe", *figures(run), f"qemu is {times:.0f} times as fast"])
    return render_table("Speed on lebench quick, less the -1000 tests", ["run", *FIGURES, ""], rows)


FIGURES = ("instructions", "CPU seconds", "million a second")


def figures(run: Measurement) -> list[str]:
    rate = run.instructions / run.host_seconds / 1e6
    return [f"{run.instructions:,}", f"{run.host_seconds:.1f}", f"{rate:.2f}"]


def memory(out: Path) -> str:
    redis, rows = load_workload("redis"), []
    for requests in REQUESTS:
        size = redis.size("quick").model_copy(update={"tests": {"get": requests}})
        sized = redis.model_copy(update={"sizes": redis.sizes | {"quick": size}})
        run = in_qemu(sized, ("bookkeeping", "perspective"), out, rounds=1)
        rows.append([f"{requests:,}", *figures(run), str(run.host_megabytes)])
    title = "Memory of the qemu engine on redis get, under two schemes"
    return render_table(title, ["requests", *FIGURES, "peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="of qemu; the fastest counts")
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        print(speed(Path(scratch), rounds), memory(Path(scratch)), sep="\n\n")


if __name__ == "__main__":
    main()
