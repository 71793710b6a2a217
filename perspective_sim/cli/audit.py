"""perspective audit, and perspective gadget-study"""

import argparse
from pathlib import Path

import isvgen
from perspective_sim.build import kernel
from perspective_sim.cli import options, output
from perspective_sim.config import reader
from perspective_sim.config.machine import load_machine
from perspective_sim.config.workload import EVALUATED
from perspective_sim.engines.parallel import Pool
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.results.tables import render_table
from perspective_sim.studies.audit import replay, study
from perspective_sim.views.auditor import drivers, findings, runner, session
from perspective_sim.views.auditor.drivers import Driver
from perspective_sim.views.auditor.session import Target

SCHEME = "perspective"
MOST_SEED = 2**32 - 1


def _seeds(text: str) -> list[int]:
    seeds = [int(word) for word in options.names(text)]
    if not all(0 <= seed <= MOST_SEED for seed in seeds):
        raise argparse.ArgumentTypeError(f"a seed is from 0 to {MOST_SEED}")
    return seeds


def register(commands: options.Commands) -> None:
    summary = "Force the kernel's branches the other way, and report potential gadgets."
    parser = options.add_command(commands, "audit", audit, summary)
    add, usual = parser.add_argument, ",".join(map(str, drivers.SEEDS))
    several = {"action": "extend", "default": [], "metavar": "A,B"}
    for flag, kind, text in (
        ("--workload", options.names, "workloads to drive it (default: all five, without --seed)"),
        ("--seed", _seeds, f"of programs to drive it (default: {usual}, without --workload)"),
        ("--syscall", options.names, "the only calls that those programs make"),
    ):
        add(flag, type=kind, help=text, **several)  # type: ignore[arg-type]
    add("--programs", type=options.count, default=drivers.PROGRAMS, help="for each seed")
    add("--isv", type=Path, metavar="FILE", help="audit only this view")
    add("--scheme", default=SCHEME, help="whose kernel to audit (default: %(default)s)")
    add("--replay", metavar="ID", type=str.lower, help="print the wrong path of this finding")
    options.add_running(parser)

    summary = "Audit the whole kernel, and count the gadgets that each kind of view blocks."
    parser = options.add_command(commands, "gadget-study", gadget_study, summary)
    options.add_workloads(parser)
    options.add_running(parser)


def _target(scheme_name: str, isv: isvgen.Isv | None = None) -> Target:
    scheme = options.scheme_with_view(scheme_name)
    built = kernel.build(scheme.kernel_fragments)
    target = Target(built, scheme.kernel_options, scheme.machine(load_machine()), isv)
    target.view.require_build(target.image)
    return target


def _drivers(args: argparse.Namespace, target: Target) -> list[Driver]:
    seeds = args.seed or (() if args.workload and not args.syscall else drivers.SEEDS)
    workloads = args.workload or (() if args.seed or args.syscall else EVALUATED)
    calls = dict.fromkeys(target.system_calls())
    calls = reader.pick("system call in this view", args.syscall or calls, calls)
    seeded = (drivers.of_seed(seed, calls, args.programs) for seed in seeds)
    return [*map(drivers.of_workload, workloads), *seeded]


def _replay(args: argparse.Namespace, target: Target, chosen: list[Driver], watch: Watch) -> int:
    for driver in chosen:
        for sighting in session.run(target, driver, watch).gadgets:
            if findings.identify(target.image, sighting) == args.replay:
                lines = replay.listing(target.image, sighting)
                title = f"{sighting.kind} gadget {args.replay}, under {driver.name} (engine qemu)"
                rows = (list(line.values()) for line in lines)
                output.emit(args, lines, render_table(title, list(lines[0]), rows, text_columns=4))
                return 0
    raise RunError(f"these drivers reach no gadget {args.replay!r}; use the finding's own command")


def audit(args: argparse.Namespace) -> int:
    options.workloads(args.workload)  # each names its driver
    target = _target(args.scheme, isvgen.load(args.isv) if args.isv else None)
    chosen, time_limit = _drivers(args, target), args.time_limit or runner.TIME_LIMIT_SECONDS
    if args.replay:
        return _replay(args, target, chosen, Watch(time_limit))
    arguments = ["--scheme", args.scheme] if args.scheme != SCHEME else []
    arguments += ["--isv", str(args.isv)] if args.isv else []
    arguments += ["--syscall", ",".join(args.syscall)] if args.syscall else []
    out = options.made_folder(args, "audit")
    with output.progress_lines() as progress:
        report = runner.audit(target, chosen, Pool(time_limit, args.jobs, progress), out, arguments)
    return output.conclude(args, report, out)


def gadget_study(args: argparse.Namespace) -> int:
    workloads = list(options.workloads(args.workloads or EVALUATED).values())
    out = options.made_folder(args, "gadget-study")
    with output.progress_lines() as progress:
        pool = Pool(args.time_limit or runner.TIME_LIMIT_SECONDS, args.jobs, progress)
        report = study.study(_target(SCHEME), workloads, pool)
    return output.conclude(args, report, out)
