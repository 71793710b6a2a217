"""perspective run"""

import argparse
import sys
from typing import Any

from perspective_sim import experiment
from perspective_sim.cli import options, output
from perspective_sim.config.scheme import load_scheme
from perspective_sim.engines.engine import Engine
from perspective_sim.experiment import DEFAULT_SCHEMES
from perspective_sim.results import metrics, tables
from perspective_sim.results.folder import ResultFolder
from perspective_sim.results.record import Result


def register(commands: options.Commands) -> None:
    parser = options.add_command(commands, "run", run, "Measure a workload under several schemes.")
    options.add_experiment(parser)
    options.add_schemes(parser, DEFAULT_SCHEMES)
    options.add_simulation(parser, engine="qemu", machine="paper")


def run(args: argparse.Namespace) -> int:
    plan = options.experiment(args, [load_scheme(name) for name in args.scheme or DEFAULT_SCHEMES])
    engine, folder = options.engine(args), options.claimed_folder(args, plan.workload.name)
    result = run_with_progress(plan, engine, folder, args.jobs)
    output.emit(args, as_json(result), tables.render(result))
    return report_failures(result)


def run_with_progress(
    plan: experiment.Experiment, engine: Engine, folder: ResultFolder, jobs: int | None = None
) -> Result:
    with output.progress_lines() as progress:
        result = experiment.run(plan, engine, folder.begin(), jobs, progress)
    output.say_where(folder.finish(failed=bool(result.failures)))
    return result


def as_json(result: Result) -> dict[str, Any]:
    figures = {scheme: metrics.of_scheme(result, scheme) for scheme in result.schemes}
    return result.document() | {"metrics": figures}


def report_failures(result: Result) -> int:
    """Print each failed scheme's cause, and give the exit status."""
    for scheme, error in result.failures.items():
        print(f"perspective: {scheme} failed: {error}", file=sys.stderr)
    return 1 if result.failures else 0
