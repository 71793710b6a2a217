"""The command of each study."""

import argparse
from functools import partial

from perspective_sim.cli import arguments, output
from perspective_sim.results.report import Report
from perspective_sim.studies.registry import STUDIES
from perspective_sim.studies.study import Bench, Study


def register(commands: arguments.Commands, group: str | None = None) -> None:
    """Those of one group of commands, or of the top level."""
    for kind in (kind for kind in STUDIES.values() if group == kind.GROUP):
        handler = partial(_carry_out, kind)
        parser = arguments.add_command(commands, kind.NAME, handler, kind.SUMMARY)
        arguments.add_options(parser, kind)
        arguments.add_out(parser)


def _carry_out(kind: type[Study], args: argparse.Namespace) -> int:
    study, folder = arguments.options_of(args, kind), arguments.claimed_folder(args, kind.NAME)
    with output.progress_lines() as progress:
        bench = Bench(folder, args.kernel, progress)
        outcome = study.run(bench)
    if not isinstance(outcome, Report):
        output.emit(args, outcome.data, outcome.text)
        return 0
    output.say_where(bench.save(outcome))
    problems = list(outcome.problems())
    output.emit(args, outcome.document() | {"problems": problems}, outcome.render())
    return 1 if problems else 0
