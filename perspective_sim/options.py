"""Options, declared once as the fields of a dataclass. The command line is made from those."""

import argparse
import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import isvgen
from perspective_sim.config import reader
from perspective_sim.config.goal import USUAL_PRECISION, Goal
from perspective_sim.config.machine import Machine, load_machine
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.workload import EVALUATED, Workload, load_workload
from perspective_sim.engines.choice import ENGINES, engine_named
from perspective_sim.engines.engine import Engine
from perspective_sim.engines.gem5.engine import Gem5Engine
from perspective_sim.errors import InputError
from perspective_sim.experiment import Experiment
from perspective_sim.guest.images import volumes
from perspective_sim.guest.images.runtime import Changes, ClientOptions, image_workload
from perspective_sim.guest.neighbours import load_neighbours, usual_size
from perspective_sim.measuring import USUAL_BUDGET_SECONDS

Value = TypeVar("Value")


def names(text: str) -> list[str]:
    found = [name.strip() for name in text.split(",") if name.strip()]
    if not found:
        raise argparse.ArgumentTypeError("give at least one name")
    return found


def _positive(text: str, what: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive {what}")
    return float(text)


def seconds(text: str) -> float:
    return _positive(text, "time")


def points(text: str) -> float:
    return _positive(text, "number of points")


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def option(default: Value, about: str, **how: Any) -> Value:
    """`how` goes to argparse's add_argument. With `nargs`, the argument is a positional one.
    `short` is a second spelling."""
    if default:
        shown = ", ".join(default) if isinstance(default, tuple) else default
        about += f" (default: {shown})"
    return field(default=default, metadata={"help": about, **how})


def list_option(about: str, default: Sequence[Value] = (), **how: Any) -> Sequence[Value]:
    """Names with commas between them. It may be repeated."""
    return option(default, about, **({"type": names, "action": "extend", "metavar": "A,B"} | how))


def schemes_option(default: Sequence[str]) -> Sequence[str]:
    return list_option("names in configs/schemes/, or files; their baselines run too", default)


def size_option(default: str) -> str:
    return option(default, "one of the workload's sizes", type=str.lower)


def machine_option(default: str) -> str:
    return option(default, "a name in configs/machines/, or a file")


def engine_option(default: str) -> str:
    return option(default, "the simulator", type=str.lower, choices=list(ENGINES))


@dataclass(frozen=True, kw_only=True)
class Limited:
    time_limit: float | None = option(
        None,
        "for each simulator process (default: ample for the work)",
        type=seconds,
        metavar="SECONDS",
    )


@dataclass(frozen=True, kw_only=True)
class Parallel(Limited):
    jobs: int | None = option(
        None, "simulators at once (default: one a core)", type=count, metavar="N"
    )


@dataclass(frozen=True, kw_only=True)
class Precise:
    precision: float | None = option(
        None,
        "boot again until each mean overhead's 95%% interval is within this many points"
        f" (default: {USUAL_PRECISION})",
        type=points,
        metavar="POINTS",
    )
    budget: float | None = option(
        None,
        "or until a scheme has had this much CPU time"
        f" (default: {USUAL_BUDGET_SECONDS} on qemu, and {Gem5Engine.slowdown} times that on gem5)",
        type=seconds,
        metavar="SECONDS",
    )
    boots: int | None = option(
        None, "boot exactly this often, in place of both", type=count, metavar="N"
    )

    def goal(self) -> Goal:
        given = {name: getattr(self, name) for name in Goal.model_fields}
        return reader.validate(Goal, given, "the options")


@dataclass(frozen=True, kw_only=True)
class OnMachine:
    machine: str = machine_option("paper")
    set: Sequence[str] = option(
        (),
        "change the machine, as in hardware.isv_entries=256; may be repeated",
        action="append_setting",
        metavar="KEY=VALUE",
    )

    def load_machine(self) -> Machine:
        return load_machine(self.machine, self.set)


@dataclass(frozen=True, kw_only=True)
class OnEngine(OnMachine, Parallel):
    engine: str = engine_option("qemu")
    gem5: str | None = option(None, "your gem5 (default: $GEM5)", metavar="BINARY")

    def load_engine(self) -> Engine:
        return engine_named(self.engine, self.gem5)


def workloads_named(given: Sequence[str]) -> dict[str, Workload]:
    """By their names, which results and folders go by."""
    by_name: dict[str, Workload] = {}
    for each in map(load_workload, given):
        if by_name.setdefault(each.name, each) != each:
            raise InputError(f"two different workloads are named {each.name}")
    return by_name


@dataclass(frozen=True, kw_only=True)
class OfWorkloads(Parallel):
    workloads: Sequence[str] = option(EVALUATED, "as for `run`", nargs="*", metavar="WORKLOAD")


@dataclass(frozen=True, kw_only=True)
class OfImage:
    image: Path | None = option(None, "your own root folder or container image", type=Path)
    command: Sequence[str] = option(
        (), "in place of the image's Cmd, after its Entrypoint", type=shlex.split
    )
    entrypoint: str | None = option(None, "in place of the image's; '' for none", metavar="PROGRAM")
    user: str | None = option(None, "in place of the image's", metavar="USER[:GROUP]", short="-u")
    env: Sequence[str] = option(
        (), "set a variable; may be repeated", action="append", metavar="NAME[=VALUE]", short="-e"
    )
    volume: Sequence[str] = option(
        (),
        "mount a copy of the host's files; may be repeated",
        action="append",
        metavar=volumes.FORM,
        short="-v",
    )
    seccomp: Path | None = option(None, "a profile to enforce", type=Path, metavar="PROFILE")
    client: Sequence[str] = option(
        (), "take the image for a server, and time this", type=shlex.split, metavar="COMMAND"
    )
    client_image: Path | None = option(
        None, "the client's (default: the server's)", type=Path, metavar="IMAGE"
    )
    ready: Sequence[str] = option(
        (),
        "start the client once this succeeds in its container (default: once a TCP port listens)",
        type=shlex.split,
        metavar="COMMAND",
    )

    def _require(self, needed: str, *by: str) -> None:
        for name in () if getattr(self, needed) else by:
            if getattr(self, name) not in (None, (), []):
                raise InputError(f"--{name.replace('_', '-')} needs --{needed}")

    def load_image(self) -> Workload | None:
        self._require("image", *(each.name for each in fields(OfImage)))
        self._require("client", "client_image", "ready")
        if self.image is None:
            return None
        changes = Changes(
            self.command, self.entrypoint, self.user, self.env, self.volume, self.seccomp
        )
        client = ClientOptions(self.client, self.client_image, self.ready) if self.client else None
        return image_workload(self.image, changes, client)


@dataclass(frozen=True, kw_only=True)
class OfWorkload(OfImage, Limited):
    workload: str | None = option(
        None, f"{', '.join(EVALUATED)}, or the path of a workload.toml", nargs="?"
    )
    size: str = size_option("quick")

    def load_workload(self) -> Workload:
        if bool(self.image) == bool(self.workload):
            raise InputError("give either a workload or --image")
        return self.load_image() or load_workload(str(self.workload))


@dataclass(frozen=True, kw_only=True)
class OfGuest(OnMachine, OfWorkload):
    size: str = option(
        "",
        "one of the workload's sizes (default: quick, or longer with neighbours)",
        type=str.lower,
    )
    test: Sequence[str] = list_option("only these tests")
    isv: Path | None = option(
        None, "use this view in place of a traced one", type=Path, metavar="FILE"
    )
    neighbour: Sequence[str] = option(
        (),
        "run this beside it, with views of its own, or N of them; may be repeated",
        action="append",
        metavar="WORKLOAD|IMAGE[:N]",
    )

    def experiment(self, schemes: Sequence[Scheme], seed: int = 0) -> Experiment:
        workload, neighbours = self.load_workload(), load_neighbours(self.neighbour)
        return Experiment(
            workload=workload,
            schemes=schemes,
            machine=self.load_machine(),
            size_name=self.size or usual_size(workload, neighbours),
            tests=self.test,
            isv=isvgen.load(self.isv) if self.isv else None,
            time_limit_seconds=self.time_limit,
            seed=seed,
            neighbours=neighbours,
        )


@dataclass(frozen=True, kw_only=True)
class OfExperiment(Precise, OfGuest):
    whole: bool = option(False, "time every instruction of a long run", action="store_true")

    def experiment(self, schemes: Sequence[Scheme], seed: int = 0) -> Experiment:
        return replace(super().experiment(schemes, seed), goal=self.goal(), sampled=not self.whole)
