"""Arguments that several commands take."""

import argparse
import math
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import isvgen
from perspective_sim.cli.parser import AppendSetting
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import Scheme, load_scheme
from perspective_sim.config.workload import EVALUATED, Workload, load_workload
from perspective_sim.engines.choice import ENGINES, engine_named
from perspective_sim.engines.engine import Engine
from perspective_sim.errors import InputError
from perspective_sim.experiment import Experiment
from perspective_sim.guest.own_image import image_workload
from perspective_sim.results.folder import ResultFolder, claim, new_folder

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Handler = Callable[[argparse.Namespace], int]


def add_command(
    commands: Commands, name: str, handler: Handler, summary: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    parser.set_defaults(handler=handler)
    return parser


def add_group(commands: Commands, name: str, summary: str) -> Commands:
    group = commands.add_parser(name, help=summary, description=summary)
    return group.add_subparsers(title="commands", metavar="COMMAND", required=True)


def names(text: str) -> list[str]:
    found = [name.strip() for name in text.split(",") if name.strip()]
    if not found:
        raise argparse.ArgumentTypeError("give at least one name")
    return found


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive time")
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def add_workload(parser: argparse.ArgumentParser, default_size: str) -> None:
    add, which = parser.add_argument, parser.add_mutually_exclusive_group(required=True)
    built_in = ", ".join(EVALUATED)
    which.add_argument("workload", nargs="?", help=f"{built_in}, or the path of a workload.toml")
    which.add_argument("--image", type=Path, help="your own root folder or container image")
    add("--command", type=shlex.split, help="to time in that image (default: the image's own)")
    add_size(parser, default_size)


def add_size(parser: argparse.ArgumentParser, default: str) -> None:
    about = "one of the workload's sizes (default: %(default)s)"
    parser.add_argument("--size", type=str.lower, default=default, help=about)


def workload(args: argparse.Namespace) -> Workload:
    if args.image:
        return image_workload(args.image, args.command or ())
    if args.command:
        raise InputError("--command needs --image")
    return load_workload(args.workload)


def add_experiment(parser: argparse.ArgumentParser) -> None:
    """What runs in the guest."""
    add_workload(parser, default_size="quick")
    add = parser.add_argument
    add("--test", type=names, action="extend", metavar="A,B", help="only these tests")
    add("--isv", type=Path, metavar="FILE", help="use this view in place of a traced one")


def experiment(args: argparse.Namespace, schemes: Sequence[Scheme]) -> Experiment:
    return Experiment(
        workload=workload(args),
        schemes=schemes,
        machine=load_machine(args.machine, args.set or ()),
        size_name=args.size,
        tests=args.test or (),
        isv=isvgen.load(args.isv) if args.isv else None,
        time_limit_seconds=args.time_limit,
    )


def add_time_limit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--time-limit",
        type=seconds,
        metavar="SECONDS",
        help="for each simulator process (default: ample for the work)",
    )


def add_workloads(parser: argparse.ArgumentParser) -> None:
    default = f"default: {', '.join(EVALUATED)}"
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=default)


def workloads(given: Sequence[str]) -> dict[str, Workload]:
    """By their names, which results and folders go by."""
    by_name: dict[str, Workload] = {}
    for each in map(load_workload, given):
        if by_name.setdefault(each.name, each) != each:
            raise InputError(f"two different workloads are named {each.name}")
    return by_name


def add_gem5(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gem5", metavar="BINARY", help="your gem5 (default: $GEM5)")


def add_running(parser: argparse.ArgumentParser) -> None:
    """How many simulators run, for how long, and where their files go."""
    add = parser.add_argument
    add("--jobs", type=count, metavar="N", help="simulators at once (default: one a core)")
    add_time_limit(parser)
    add_out(parser)


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for results and logs (default: a new one in out/)"
    )


def claimed_folder(args: argparse.Namespace, name: str) -> ResultFolder:
    """--out, or a new one. It is this command's until that ends."""
    folder: ResultFolder = args.held.enter_context(claim(args.out or new_folder(name)))
    args.result_folder = folder
    return folder


def made_folder(args: argparse.Namespace, name: str) -> Path:
    """For the logs, and for the report that `output.conclude` then puts in its place."""
    return claimed_folder(args, name).begin()


def add_schemes(parser: argparse.ArgumentParser, default: Sequence[str]) -> None:
    parser.add_argument(
        "--scheme",
        type=names,
        action="extend",
        metavar="A,B",
        help="names in configs/schemes/, or files; unsafe always runs "
        f"(default: {', '.join(default)})",
    )


def scheme_with_view(name: str) -> Scheme:
    scheme = load_scheme(name)
    if scheme.view is None:
        raise InputError(f"the scheme {scheme.name} uses no view")
    return scheme


def add_machine(parser: argparse.ArgumentParser, machine: str) -> None:
    add, default = parser.add_argument, "default: %(default)s"
    add("--machine", default=machine, help=f"a name in configs/machines/, or a file ({default})")
    add(
        "--set",
        action=AppendSetting,
        metavar="KEY=VALUE",
        help="change the machine, as in hardware.isv_entries=256; may be repeated",
    )


def add_simulation(parser: argparse.ArgumentParser, engine: str, machine: str) -> None:
    """What simulates which machine, for how long, and where its files go."""
    add, default = parser.add_argument, "default: %(default)s"
    add(
        "--engine",
        type=str.lower,
        choices=list(ENGINES),
        default=engine,
        help=f"the simulator ({default})",
    )
    add_gem5(parser)
    add_machine(parser, machine)
    add_running(parser)


def engine(args: argparse.Namespace) -> Engine:
    return engine_named(args.engine, args.gem5)
