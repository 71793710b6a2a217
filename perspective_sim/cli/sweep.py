"""perspective sweep"""

import argparse
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from perspective_sim.cli import options, output, run
from perspective_sim.config.sweep import Sweep, load_sweep
from perspective_sim.engines.parallel import Progress
from perspective_sim.results.folder import ResultFolder, claim
from perspective_sim.sweep import points, runner, studies, summary
from perspective_sim.sweep.executors import Executor, LocalExecutor
from perspective_sim.sweep.points import Point


def register(commands: options.Commands) -> None:
    about = "Run every experiment of a sweep file. The same command resumes it."
    parser = options.add_command(commands, "sweep", sweep, about)
    add = parser.add_argument
    add("file", metavar="FILE", help="a name in configs/sweeps/, or a file")
    add(
        "--executor",
        type=str.lower,
        choices=["local", "slurm"],
        default="local",
        help="where the runs go (default: local)",
    )
    add("--jobs", type=options.count, metavar="N", help="runs at once (default: one a core)")
    add("--dry-run", action="store_true", help="check the file and list its points")
    add("--out", type=Path, metavar="DIR", help="default: out/ and the file's name")
    options.add_gem5(parser)


def _executor(args: argparse.Namespace, plan: Sweep, out: Path, progress: Progress) -> Executor:
    if args.executor == "slurm":
        from perspective_sim.sweep.slurm import SlurmExecutor  # submitit is slow to import

        return SlurmExecutor(plan.slurm, out / "slurm-logs", args.jobs)
    return LocalExecutor(args.jobs, progress)


def _describe(point: Point) -> dict[str, object]:
    return {"folder": str(point.folder), "part": point.part, "settings": point.settings}


def _carry_out(
    args: argparse.Namespace, plan: Sweep, chosen: Sequence[Point], home: ResultFolder
) -> int:
    out = home.path
    with output.progress_lines() as progress:
        results = runner.run(chosen, _executor(args, plan, out, progress), home)
    outcomes = list(zip(chosen, results, strict=True))
    home.write("results.csv", summary.to_csv(outcomes))
    home.write("summary.txt", text := summary.render(outcomes))
    problems = [f"{p.folder} {s} failed: {e}" for p, r in outcomes for s, e in r.failures.items()]
    problems += [f"{s} failed" for s in plan.studies if not studies.run(s, out, args.jobs)]
    output.say_where(out)
    documents = [_describe(point) | run.as_json(result) for point, result in outcomes]
    output.emit(args, {"points": documents, "problems": problems}, text)
    for problem in problems:
        print(f"perspective: {problem}", file=sys.stderr)
    return 1 if problems else 0


def sweep(args: argparse.Namespace) -> int:
    plan = load_sweep(args.file)
    chosen = points.expand(plan, cache(lambda name: options.engine_named(name, args.gem5)))
    if args.dry_run:
        listed = [_describe(point) | {"schemes": summary.scheme_names(point)} for point in chosen]
        then = f"\nThen the studies: {', '.join(plan.studies)}" if plan.studies else ""
        output.emit(args, {"points": listed}, summary.render_plan(chosen) + then)
        return 0
    out: Path = args.out or Path("out", plan.name)
    with claim(out, trees=map(Path, plan.parts)) as home:
        return _carry_out(args, plan, chosen, home)
