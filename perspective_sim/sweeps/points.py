"""The experiments of a sweep, each of them checked before anything is built."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perspective_sim.config import reader
from perspective_sim.config.machine import Machine, load_machine
from perspective_sim.config.scheme import UNSAFE, Scheme, with_baselines
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.sweep import PROFILES, Part, Sweep, axes_of
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.engine import Engine
from perspective_sim.errors import InputError
from perspective_sim.experiment import Experiment
from perspective_sim.guest.neighbours import load_neighbours, usual_size
from perspective_sim.kernels import require_buildable

MOST_POINTS = 10_000

Engines = Callable[[str], Engine]  # by name
Settings = dict[str, Any]  # by dotted key


@dataclass(frozen=True)
class Point:
    part: str
    settings: Settings
    experiment: Experiment
    engine: Engine

    @property
    def folder(self) -> Path:
        axes = (f"{key}={str(value).lower()}" for key, value in self.settings.items())
        seed = f"seed={self.experiment.seed}" if self.experiment.seed else ""
        return Path(self.part, self.experiment.workload.name, *axes, seed)


def _machine(base: Machine, settings: Settings) -> Machine:
    changes: reader.Table = {}
    for key, value in settings.items():
        section, dot, name = key.partition(".")
        if not dot:
            keys = (f"{part}.{each}" for part, table in base.model_dump().items() for each in table)
            raise InputError(reader.unknown("axis", key, keys))
        changes = reader.merge(changes, {section: {name: value}})
    return base.changed(changes, ", ".join(f"{key} = {v}" for key, v in settings.items()))


def _schemes(chosen: list[Scheme], base: Machine, axes: list[str]) -> list[Scheme]:
    swept = [key.removeprefix("hardware.") for key in axes if key.startswith("hardware.")]
    for scheme, axis in itertools.product(chosen, axes):
        section, _, key = axis.partition(".")
        if key in {"hardware": scheme.hardware, "parameters": scheme.parameters}.get(section, {}):
            raise InputError(f"the scheme {scheme.name} fixes {axis}, which is an axis")
    baseline, *others = with_baselines(chosen)
    if baseline.policy == UNSAFE:  # which uses none of that, so one run serves the axis
        fixed = base.hardware.model_dump(include=set(swept))
        baseline = baseline.model_copy(update={"hardware": fixed | baseline.hardware})
    return [baseline, *others]


def _of_part(name: str, part: Part, sweep: Sweep, engine: Engine) -> Iterator[Point]:
    base, axes = load_machine(sweep.located(part.machine)), dict(axes_of(part.axes))
    if empty := [key for key, values in axes.items() if not values]:
        raise InputError(f"the axis {empty[0]} has no value")
    chosen = [load_scheme(sweep.located(word), sweep.kernel) for word in part.schemes]
    schemes = _schemes(chosen, base, list(axes))
    for scheme in schemes:
        require_buildable(scheme)
    workloads = [load_workload(sweep.located(word)) for word in part.workloads]
    neighbours = load_neighbours(map(sweep.located, part.neighbours))
    for values in itertools.product(*axes.values()):
        settings = dict(zip(axes, values, strict=True))
        machine = _machine(base, settings)
        for scheme in schemes:
            engine.require_support(scheme.machine(machine))
        for workload, seed in itertools.product(workloads, part.seeds or [0]):
            plan = Experiment(
                workload,
                schemes,
                machine,
                part.size or usual_size(workload, neighbours),
                part.tests,
                seed=seed,
                goal=part.goal,
                sampled=not part.whole,
                neighbours=neighbours,
            )
            yield Point(name, settings, plan, engine)


def _count(part: Part) -> int:
    machines = math.prod(len(values) for _, values in axes_of(part.axes))
    return len(part.workloads) * len(part.seeds or [0]) * machines


def expand(sweep: Sweep, engines: Engines) -> list[Point]:
    if (count := sum(map(_count, sweep.parts.values()))) > MOST_POINTS:
        raise InputError(f"{sweep.name} has {count:,} points; the limit is {MOST_POINTS:,}")
    points: dict[Path, Point] = {}
    for name, part in sweep.parts.items():
        try:
            if name in sweep.studies or (name == PROFILES and sweep.profiles):
                raise InputError("a study has that name")
            for point in _of_part(name, part, sweep, engines(part.engine)):
                if points.setdefault(point.folder, point) is not point:
                    raise InputError(f"{point.folder} is there twice")
        except InputError as error:
            raise InputError(f"the part {name} of {sweep.name}: {error}") from error
    return list(points.values())
