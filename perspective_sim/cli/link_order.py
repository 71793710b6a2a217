"""perspective link-order"""

import argparse
from pathlib import Path

from isvgen.textfile import write_whole
from perspective_sim.cli import isv_shared, options, output
from perspective_sim.config.workload import load_workload
from perspective_sim.link_order import header_for


def register(commands: options.Commands) -> None:
    summary = "Write a link order that puts the functions that workloads trust side by side."
    add = options.add_command(commands, "link-order", link_order, summary).add_argument
    add("workloads", nargs="+", metavar="WORKLOAD", help="as for `run`")
    add("--scheme", default="perspective++", help="whose views count (default: %(default)s)")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the header to write")


def link_order(args: argparse.Namespace) -> int:
    isv_shared.check_output(args)
    header = header_for(
        options.scheme_with_view(args.scheme), [load_workload(w) for w in args.workloads]
    )
    write_whole(args.output, header)
    count = header.count("HOT(")
    output.emit(args, {"functions": count}, f"Wrote {count:,} functions to {args.output}")
    return 0
