"""perspective link-order"""

import argparse
from pathlib import Path

import isvgen
from perspective_sim.cli import arguments, isv_output
from perspective_sim.config.scheme_file import files_of_scheme, load_scheme_with_view
from perspective_sim.config.workload import load_workload
from perspective_sim.studies.link_order import header_for


def register(commands: arguments.Commands) -> None:
    summary = "Write a link order that puts the functions that workloads trust side by side."
    parser = arguments.add_command(commands, "link-order", link_order, summary)
    add = parser.add_argument
    add("workloads", nargs="+", metavar="WORKLOAD", help="as for `run`")
    add("--scheme", default="perspective", help="whose views count (default: %(default)s)")
    isv_output.add(parser)


def _is_link_order(path: Path) -> bool:
    return b"#define PERSPECTIVE_LINK_ORDER" in path.read_bytes()


def link_order(args: argparse.Namespace) -> int:
    workloads = [load_workload(name) for name in args.workloads]
    inputs = [path for workload in workloads for path in isv_output.files_of_workload(workload)]
    isv_output.check(args, inputs + files_of_scheme(args.scheme), _is_link_order)
    header = header_for(load_scheme_with_view(args.scheme, args.kernel), workloads)
    isvgen.write_file(args.output, header)
    count = header.count("HOT(")
    isv_output.emit(args, {"functions": count}, f"Wrote {count:,} functions to {args.output}")
    return 0
