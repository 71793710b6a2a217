"""perspective sweep"""

import argparse
import sys
from pathlib import Path

from perspective_sim.cli import arguments, output, run
from perspective_sim.config.sweep import load_sweep
from perspective_sim.options import Precise, count
from perspective_sim.sweeps import studies, summary, whole
from perspective_sim.sweeps.points import Point


def register(commands: arguments.Commands) -> None:
    about = "Run every experiment of a sweep file. The same command resumes it."
    parser = arguments.add_command(commands, "sweep", sweep, about)
    add = parser.add_argument
    add("file", metavar="FILE", help="a name in configs/sweeps/, or a file")
    add(
        "--executor",
        type=str.lower,
        choices=whole.EXECUTORS,
        default="local",
        help="where the runs go (default: local)",
    )
    add("--jobs", type=count, metavar="N", help="runs at once (default: one a core)")
    add("--dry-run", action="store_true", help="check the file and list its points")
    add("--out", type=Path, metavar="DIR", help="default: out/ and the file's name")
    arguments.add_options(parser, Precise)
    arguments.add_gem5(parser)


def _describe(point: Point) -> dict[str, object]:
    return {"folder": str(point.folder), "part": point.part, "settings": point.settings}


def sweep(args: argparse.Namespace) -> int:
    goal = arguments.options_of(args, Precise).goal()
    plan = load_sweep(args.file, args.kernel, args.gem5).aiming_at(goal)
    chosen = whole.points_of(plan)
    if args.dry_run:
        listed = [_describe(point) | {"schemes": summary.scheme_names(point)} for point in chosen]
        later = ", ".join(studies.all_of(plan))
        then = f"\nThen the studies: {later}" if later else ""
        output.emit(args, {"points": listed}, summary.render_plan(chosen) + then)
        return 0
    out: Path = args.out or whole.usual_folder(plan)
    with output.progress_lines() as progress:
        executor = whole.executor_named(args.executor, plan, out, args.jobs, progress)
        swept = whole.carry_out(plan, chosen, executor, out, args.jobs, progress)
    output.say_where(out)
    documents = [_describe(point) | run.as_json(result) for point, result in swept.outcomes]
    output.emit(args, {"points": documents, "problems": swept.problems}, swept.text)
    for problem in swept.problems:
        print(f"perspective: {problem}", file=sys.stderr)
    return 1 if swept.problems else 0
