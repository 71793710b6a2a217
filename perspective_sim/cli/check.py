"""perspective check"""

import argparse

from perspective_sim.cli import options, output
from perspective_sim.config import reader
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.parallel import Pool
from perspective_sim.errors import InputError
from perspective_sim.guest.job import Guest
from perspective_sim.studies.checker import findings, guests
from perspective_sim.studies.checker.report import CheckReport

SOAK_SECONDS = 6
SOAK_TIME_LIMIT_PER_SECOND = 600


def register(commands: options.Commands) -> None:
    summary = "Run the ownership checker beside a workload, or in a soak of stress-ng."
    parser = options.add_command(commands, "check", check, summary)
    add = parser.add_argument
    add("workload", nargs="?", help="as for `run` (default: the soak)")
    add("--scheme", default=guests.SCHEME, help="whose kernel to check (default: %(default)s)")
    add("--size", help="one of the workload's sizes (default: quick)")
    add(
        "--under",
        type=options.names,
        action="extend",
        metavar="A,B",
        help=f"the soak's conditions (default: {','.join(guests.CONDITIONS)})",
    )
    add(
        "--seconds",
        type=options.count,
        help="the soak's length by the guest's clock; on the qemu engine "
        f"a second is a billion instructions (default: {SOAK_SECONDS})",
    )
    options.add_simulation(parser, engine="qemu", machine="paper")


def _guests(args: argparse.Namespace, scheme: Scheme) -> tuple[str, dict[str, Guest], float]:
    """What runs, each guest by its column's name, and their usual time limit."""
    if args.workload:
        if args.under or args.seconds:
            raise InputError("--under and --seconds are for the soak, which takes no workload")
        workload, name = load_workload(args.workload), (args.size or "quick").lower()
        size = workload.size(name)
        return (
            workload.name,
            {name: guests.beside(workload, size, scheme)},
            size.time_limit_minutes * 60,
        )
    if args.size:
        raise InputError("--size needs a workload")
    names, seconds = args.under or guests.CONDITIONS, args.seconds or SOAK_SECONDS
    chosen = reader.pick("condition", names, guests.CONDITIONS)
    soaks = {name: guests.soak(condition, seconds, scheme) for name, condition in chosen.items()}
    return "soak", soaks, seconds * SOAK_TIME_LIMIT_PER_SECOND


def check(args: argparse.Namespace) -> int:
    scheme, engine = options.scheme_with_view(args.scheme), options.engine(args)
    machine = scheme.machine(load_machine(args.machine, args.set or ()))
    engine.require_support(findings.with_ideal_caches(machine))
    workload, by_name, time_limit = _guests(args, scheme)
    out = options.made_folder(args, "check")
    with output.progress_lines() as progress:
        checks = Pool(args.time_limit or time_limit, args.jobs, progress).run(
            by_name,
            lambda n, watch: findings.check(by_name[n], machine, engine, out.absolute() / n, watch),
            failed=lambda outcome: outcome.error,
        )
    report = CheckReport(
        engine=engine.name,
        engine_version=engine.version,
        machine=machine.model_dump(),
        workload=workload,
        checks=checks,
    )
    return output.conclude(args, report, out)
