"""perspective run"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from perspective_sim import measuring
from perspective_sim.cli import arguments, output
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.engines.engine import Engine
from perspective_sim.experiment import DEFAULT_SCHEMES, Experiment
from perspective_sim.options import OfExperiment, OnEngine, schemes_option
from perspective_sim.results import metrics, tables
from perspective_sim.results.folder import ResultFolder
from perspective_sim.results.record import Result


@dataclass(frozen=True, kw_only=True)
class RunOptions(OnEngine, OfExperiment):
    scheme: Sequence[str] = schemes_option(DEFAULT_SCHEMES)


def register(commands: arguments.Commands) -> None:
    parser = arguments.add_command(
        commands, "run", run, "Measure a workload under several schemes."
    )
    arguments.add_options(parser, RunOptions)
    arguments.add_out(parser)


def run(args: argparse.Namespace) -> int:
    chosen = arguments.options_of(args, RunOptions)
    plan = chosen.experiment([load_scheme(name, args.kernel) for name in chosen.scheme])
    engine, folder = chosen.load_engine(), arguments.claimed_folder(args, plan.workload.name)
    result = run_with_progress(plan, engine, folder, chosen.jobs)
    output.emit(args, as_json(result), tables.render(result))
    return report_failures(result)


def run_with_progress(
    plan: Experiment, engine: Engine, folder: ResultFolder, jobs: int | None = None
) -> Result:
    with output.progress_lines() as progress:
        result = measuring.run(plan, engine, folder.begin(), jobs, progress)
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
