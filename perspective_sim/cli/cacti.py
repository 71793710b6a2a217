"""perspective cacti"""

import argparse

from perspective_sim.cli import options, output
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import load_scheme
from perspective_sim.studies.area import report
from perspective_sim.studies.area.estimate import NODES_NM


def register(commands: options.Commands) -> None:
    summary = "Estimate the area and energy of the view caches with CACTI 7."
    parser = options.add_command(commands, "cacti", cacti, summary)
    options.add_machine(parser, "paper")
    parser.add_argument("--scheme", help="with the hardware settings of this scheme")
    parser.add_argument(
        "--node",
        type=int,
        choices=NODES_NM,
        default=report.PUBLISHED_NODE_NM,
        help="the process, in nm (default: %(default)s)",
    )
    options.add_out(parser)


def cacti(args: argparse.Namespace) -> int:
    machine = load_machine(args.machine, args.set or ())
    machine = load_scheme(args.scheme).machine(machine) if args.scheme else machine
    estimates = report.estimate(machine, args.node)
    out = options.made_folder(args, "cacti")
    return output.conclude(args, estimates, out)
