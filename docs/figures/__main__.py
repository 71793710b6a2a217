"""Rewrites the generated parts of the manual from results/."""

import argparse
import sys
from pathlib import Path

from cogapp import Cog  # type: ignore[import-untyped]

from perspective_sim.paths import ROOT

COMMAND = "./perspective tool python -m docs.figures"


def main() -> int:
    parser = argparse.ArgumentParser(prog=COMMAND, description=__doc__)
    parser.add_argument(
        "pages", type=Path, nargs="*", help="by default, README.md and all of docs/"
    )
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if stale")
    args = parser.parse_args()
    pages = args.pages or [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

    options = ["-n", "utf-8", "--verbosity=1", "-p", "from docs.figures import *"]
    options += ["-I", str(ROOT), "-I", str(ROOT / "benchmarks")]
    if args.check:
        options += ["--check", "--diff", f"--check-fail-msg=refresh the pages with: {COMMAND}"]
    else:
        options.append("-r")
    status: int = Cog().main(["cog", *options, *map(str, pages)])
    return status


if __name__ == "__main__":
    sys.exit(main())
