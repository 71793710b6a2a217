"""Whether intervals are honest: a kernel against itself, booted apart, should contain zero.

Each comparison has seeds of its own and a boot option that changes nothing but addresses, and
goes on to the default precision, as `perspective run` does.
"""

import argparse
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

TWIN = "twin"


def compare(workload: Workload, number: int, out: Path) -> tuple[Estimate, int]:
    """The twin's overhead, and the boots that it took."""
    unsafe = load_scheme(UNSAFE)
    options = [*unsafe.boot_options, f"PADDING={'x' * 8 * (number + 1)}"]
    twin = unsafe.model_copy(update={"name": TWIN, "boot_options": options})
    plan = Experiment(workload, [twin], load_machine(), seed=1 + number * MOST_BOOTS, goal=Goal())
    result = measuring.run(plan, QemuEngine(), out / str(number))
    if result.failures:
        raise SystemExit(f"a run failed: {result.failures}")
    return estimate(precision.mean_overheads(result.schemes, TWIN)), result.schemes[TWIN].boots


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="memcached")
    parser.add_argument("--comparisons", type=int, default=20)
    args = parser.parse_args()
    workload = load_workload(args.workload)
    with tempfile.TemporaryDirectory() as scratch:
        found = [compare(workload, number, Path(scratch)) for number in range(args.comparisons)]
    rows = ([str(n + 1), f"{each:+.2f}", str(boots)] for n, (each, boots) in enumerate(found))
    title = f"{workload.name} under {UNSAFE} against itself"
    print(render_table(title, ["comparison", "overhead in %", "boots"], rows))
    honest = sum(abs(each.mean) <= (each.margin or 0) for each, _ in found)
    print(f"{honest} of {len(found)} intervals contain zero.")


if __name__ == "__main__":
    main()
