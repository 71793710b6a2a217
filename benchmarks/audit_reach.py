"""How much of the kernel one seed's programs reach, for the CPU time of their audit.

An audit that is in the cache gives the time that it took when it ran.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from perspective_sim.paths import ROOT
from perspective_sim.results.tables import render_table
from perspective_sim.views.auditor.report import AuditReport

FIRST_PROGRAMS, GROWTH = 5, 3


class Reach(NamedTuple):
    programs: int
    seconds: float
    functions: int
    branches: int
    gadgets: int


def audit(checkout: Path, programs: int) -> Reach:
    env = os.environ | {"PYTHONPATH": f"{checkout}{os.pathsep}{checkout / 'isv-gen'}"}
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "perspective_sim", "audit", "--seed=1", f"--programs={programs}"]
        command = [sys.executable, *command, f"--out={out}"]
        subprocess.run(command, cwd=checkout, env=env, stdout=subprocess.DEVNULL, check=True)
        [effort] = AuditReport.load(Path(out)).drivers.values()
    if effort.covered is None:
        sys.exit(f"the auditor in {checkout} does not report what it covers")
    functions, branches = effort.covered.functions, effort.covered.branches
    return Reach(programs, effort.host_seconds, functions, branches, effort.gadgets)


def curve(checkout: Path, seconds: float) -> Iterator[Reach]:
    programs = FIRST_PROGRAMS
    while (reach := audit(checkout, programs)).seconds < seconds:
        yield reach
        programs *= GROWTH
    yield reach


def compared(ours: list[Reach], theirs: list[Reach]) -> Iterator[str]:
    """Each of theirs against the longest of ours that took no more time."""
    for other in theirs:
        if within := [each for each in ours if each.seconds <= other.seconds]:
            yield (
                f"Within the other's {other.seconds:.1f} s, this one covers "
                f"{within[-1].functions / other.functions:.2f} times the functions and "
                f"{within[-1].branches / other.branches:.2f} times the branches."
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="another commit's files")
    parser.add_argument(
        "--seconds",
        type=float,
        default=20,
        help="go on until an audit takes this long (%(default)s)",
    )
    options = parser.parse_args()
    curves = {"this": list(curve(ROOT, options.seconds))}
    if options.against:
        curves["other"] = list(curve(options.against.resolve(), options.seconds))
    rows = (
        [name, f"{programs:,}", f"{seconds:.1f}", *(f"{count:,}" for count in counts)]
        for name, reaches in curves.items()
        for programs, seconds, *counts in reaches
    )
    headings = ["auditor", "programs", "CPU seconds", "functions", "branches", "gadgets"]
    print(render_table("What seed 1 reaches", headings, rows))
    print(*compared(curves["this"], curves.get("other", [])), sep="\n")


if __name__ == "__main__":
    main()
