"""perspective run"""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import isvgen
from perspective_sim import experiment
from perspective_sim.cli import options, output
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines import gem5_binary
from perspective_sim.engines.engine import Engine
from perspective_sim.engines.gem5 import Gem5Engine
from perspective_sim.engines.qemu import QemuEngine
from perspective_sim.results import metrics, tables
from perspective_sim.results.record import Result

DEFAULT_SCHEMES = ("bookkeeping", "fence", "perspective")


def register(commands: options.Commands) -> None:
    parser = options.add_command(commands, "run", run, "Measure a workload under several schemes.")
    options.add_workload(parser, default_size="quick")
    add = parser.add_argument
    add("--engine", type=str.lower, choices=["qemu", "gem5"], default="qemu", help="default: qemu")
    options.add_gem5(parser)
    add(
        "--scheme",
        type=options.names,
        action="extend",
        metavar="A,B",
        help="names in configs/schemes/, or files; unsafe always runs "
        f"(default: {','.join(DEFAULT_SCHEMES)})",
    )
    add("--test", type=options.names, action="extend", metavar="A,B", help="only these tests")
    add("--isv", type=Path, metavar="FILE", help="use this view in place of a traced one")
    add(
        "--machine", default="paper", help="a name in configs/machines/, or a file (default: paper)"
    )
    add(
        "--set",
        action="append",
        metavar="KEY=VALUE",
        help="change the machine, as in hardware.isv_entries=256; may be repeated",
    )
    add("--jobs", type=options.count, metavar="N", help="simulators at once (default: one a core)")
    options.add_out(parser)


def run(args: argparse.Namespace) -> int:
    schemes = args.scheme or DEFAULT_SCHEMES
    plan = experiment.Experiment(
        workload=load_workload(args.workload),
        schemes=[load_scheme(name) for name in schemes],
        machine=load_machine(args.machine, args.set or ()),
        size_name=args.size,
        tests=args.test or (),
        isv=isvgen.load(args.isv) if args.isv else None,
        time_limit_seconds=args.time_limit,
    )
    engine = Gem5Engine(gem5_binary.find(args.gem5)) if args.engine == "gem5" else QemuEngine()
    result = run_with_progress(plan, engine, args.out or new_folder(plan.workload.name), args.jobs)
    output.emit(args, as_json(result), tables.render(result))
    return report_failures(result)


def new_folder(name: str) -> Path:
    return Path("out", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")


def run_with_progress(
    plan: experiment.Experiment, engine: Engine, out: Path, jobs: int | None = None
) -> Result:
    with output.progress_lines() as progress:
        result = experiment.run(plan, engine, out, jobs, progress)
    print(f"Results and logs are in {out}", file=sys.stderr)
    return result


def as_json(result: Result) -> dict[str, Any]:
    figures = {scheme: metrics.of_scheme(result, scheme) for scheme in result.schemes}
    return result.document() | {"metrics": figures}


def report_failures(result: Result) -> int:
    """Print each failed scheme's cause, and give the exit status."""
    for scheme, error in result.failures.items():
        print(f"perspective: {scheme} failed: {error}", file=sys.stderr)
    return 1 if result.failures else 0
