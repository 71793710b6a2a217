"""perspective profile"""

import argparse

from perspective_sim.cli import options, output
from perspective_sim.config.scheme import load_scheme
from perspective_sim.engines.supervisor import Watch
from perspective_sim.studies.profile import runner


def register(commands: options.Commands) -> None:
    summary = "Put a scheme's holds and bookkeeping down to functions, lines and data."
    parser = options.add_command(commands, "profile", profile, summary)
    options.add_experiment(parser)
    add, default = parser.add_argument, "(default: %(default)s)"
    add("--scheme", default="perspective", help=f"a name in configs/schemes/, or a file {default}")
    add("--top", type=options.count, default=12, metavar="N", help=f"rows in a table {default}")
    options.add_machine(parser, "paper")
    options.add_time_limit(parser)
    options.add_out(parser)


def profile(args: argparse.Namespace) -> int:
    scheme = load_scheme(args.scheme)
    plan = options.experiment(args, [scheme])
    out = options.made_folder(args, f"profile-{plan.workload.name}")
    with output.progress_lines() as progress:
        watch = Watch(plan.time_limit, progress=lambda status: progress(scheme.name, status))
        report = runner.profile(plan, scheme, out, watch, args.top)
    return output.conclude(args, report, out)
