"""perspective export"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import isvgen
from perspective_sim.cli import arguments, output
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.engines.gem5 import export as files
from perspective_sim.experiment import Experiment, prepare
from perspective_sim.kernels import kernel_of
from perspective_sim.options import OfWorkload, OnMachine, list_option, option
from perspective_sim.views.of_scheme import domain_of


@dataclass(frozen=True, kw_only=True)
class ExportOptions(OnMachine, OfWorkload):
    scheme: str = option("perspective", "a name in configs/schemes/, or a file")
    test: Sequence[str] = list_option("only these tests")
    isv: Path | None = option(
        None, "use this view in place of a traced one", type=Path, metavar="FILE"
    )


def register(commands: arguments.Commands) -> None:
    summary = "Write a scheme's kernel, image and view as resources for your own gem5 script."
    parser = arguments.add_command(commands, "export", export, summary)
    arguments.add_options(parser, ExportOptions)
    arguments.add_out(parser)


def export(args: argparse.Namespace) -> int:
    chosen = arguments.options_of(args, ExportOptions)
    scheme, workload = load_scheme(chosen.scheme, args.kernel), chosen.load_workload()
    plan = Experiment(
        workload,
        [scheme],
        chosen.load_machine(),
        size_name=chosen.size,
        tests=chosen.test,
        isv=isvgen.load(chosen.isv) if chosen.isv else None,
        time_limit_seconds=chosen.time_limit,
    )
    folder = arguments.claimed_folder(args, "export")
    trial, _ = prepare(plan, scheme, folder.path)
    domain = domain_of(scheme, kernel_of(scheme), workload, plan.isv, plan.time_limit_seconds)
    view = isvgen.pack(domain.isv) if domain else None
    ids = files.write(trial, view, f"{scheme.name}-{workload.name}", folder.begin(), folder.path)
    output.say_where(folder.finish())
    output.emit(args, {"folder": str(folder.path), "resources": ids}, "\n".join(ids))
    return 0
