"""perspective export"""

import argparse
from dataclasses import dataclass

import isvgen
from perspective_sim.cli import arguments, output
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.engines.gem5 import export as files
from perspective_sim.experiment import prepare
from perspective_sim.options import OfGuest, option


@dataclass(frozen=True, kw_only=True)
class ExportOptions(OfGuest):
    scheme: str = option("perspective", "a name in configs/schemes/, or a file")


def register(commands: arguments.Commands) -> None:
    summary = "Write a scheme's kernel, image and view as resources for your own gem5 script."
    parser = arguments.add_command(commands, "export", export, summary)
    arguments.add_options(parser, ExportOptions)
    arguments.add_out(parser)


def export(args: argparse.Namespace) -> int:
    chosen = arguments.options_of(args, ExportOptions)
    scheme = load_scheme(chosen.scheme, args.kernel)
    plan = chosen.experiment([scheme])
    folder = arguments.claimed_folder(args, "export")
    trial, _ = prepare(plan, scheme, folder.path)
    domain = plan.domain_of(scheme, trial.guest.kernel)
    view = isvgen.pack(domain.isv) if domain else None
    ids = files.write(
        trial, view, f"{scheme.name}-{plan.workload.name}", folder.begin(), folder.path
    )
    output.say_where(folder.finish())
    output.emit(args, {"folder": str(folder.path), "resources": ids}, "\n".join(ids))
    return 0
