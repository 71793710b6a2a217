"""Whether intervals are honest: a kernel against itself, booted apart, should contain zero.

The twin is `mitigation-none`, which runs the same code after another boot and another start of its
job. Each comparison has seeds of its own and a boot option that moves addresses, and goes on to
the default precision, as `perspective run` does.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from perspective_sim import measuring
from perspective_sim.config.goal import MOST_BOOTS, Goal
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import Workload, load_workload
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.experiment import Experiment
from perspective_sim.results import precision
from perspective_sim.results.repeats import Estimate, estimate
from perspective_sim.results.tables import render_table

TWIN = "mitigation-none"


def compare(workload: Workload, number: int, out: Path, jobs: int | None) -> tuple[Estimate, int]:
    """The twin's overhead, and the boots that it took."""
    usual = load_scheme(TWIN)
    options = [*usual.boot_options, f"PADDING={'x' * 8 * (number + 1)}"]
    twin = usual.model_copy(update={"boot_options": options})
    plan = Experiment(workload, [twin], load_machine(), seed=1 + number * MOST_BOOTS, goal=Goal())
    result = measuring.run(plan, QemuEngine(), out / str(number), jobs)
    if result.failures:
        raise SystemExit(f"a run failed: {result.failures}")
    overhead = estimate(precision.mean_overheads(result.schemes, TWIN))
    print(f"comparison {number + 1}: {overhead:+.2f}", file=sys.stderr)
    return overhead, result.schemes[TWIN].boots


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="nginx")
    parser.add_argument("--comparisons", type=int, default=20)
    parser.add_argument("--jobs", type=int, help="runs at once (default: one a core)")
    args = parser.parse_args()
    workload = load_workload(args.workload)
    with tempfile.TemporaryDirectory() as scratch:
        found = [compare(workload, n, Path(scratch), args.jobs) for n in range(args.comparisons)]
    rows = ([str(n + 1), f"{each:+.2f}", str(boots)] for n, (each, boots) in enumerate(found))
    title = f"{workload.name} under {UNSAFE} against itself"
    print(render_table(title, ["comparison", "overhead in %", "boots"], rows))
    honest = sum(abs(each.mean) <= (each.margin or 0) for each, _ in found)
    print(f"{honest} of {len(found)} intervals contain zero.")


if __name__ == "__main__":
    main()
