"""Setting a stored result's experiment up again, from the inputs that it recorded."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import isvgen
from perspective_sim import provenance
from perspective_sim.build import compiler
from perspective_sim.build.debian import pins
from perspective_sim.build.debian.pool import Package
from perspective_sim.config import reader
from perspective_sim.config.goal import Goal
from perspective_sim.config.kernel import DEBIAN_CONFIG, RELEASES, KernelChoice
from perspective_sim.config.machine import Machine
from perspective_sim.config.scheme import Scheme, with_baselines
from perspective_sim.config.scheme_file import paths_in
from perspective_sim.config.workload import Workload, load_workload
from perspective_sim.engines.engine import Engine
from perspective_sim.errors import InputError
from perspective_sim.experiment import Experiment, prepare
from perspective_sim.guest.neighbours import load_neighbours
from perspective_sim.results.record import Hashes, Result

# What each hash is of, and so what differs once the Debian packages are the same.
MADE_FROM = {
    "kernel": "linux-patches/, or your own tree, patches or fragments",
    "image": "workloads/, or your own workload or image",
    "view": "the kernel, the image or isv-gen/, or the file that --isv gave",
    "configuration": "the workload's size, or this release's defaults",
    "policy": "your policy's source, or hw/",
}


def _schemes(result: Result, choice: KernelChoice) -> list[Scheme]:
    bound: dict[str, Scheme] = {}
    waiting = dict(result.schemes)
    while waiting:
        ready = (name for name, run in waiting.items() if run.baseline in (name, *bound))
        if (name := next(ready, None)) is None:
            raise InputError(f"the result lacks the baseline of {', '.join(waiting)}")
        run = waiting.pop(name)
        scheme = reader.validate(Scheme, run.definition, f"the result's scheme {name}")
        bound[name] = scheme.bound(choice, bound.get(run.baseline))
    return list(bound.values())


def _choice(result: Result, given: KernelChoice) -> KernelChoice:
    config = Path(result.inputs.kernel_config) if result.inputs.kernel_config else None
    return KernelChoice(given.linux or result.inputs.linux, given.config or config)


def absent_files(result: Result, given: KernelChoice) -> list[str]:
    """A sentence on each of the user's own files that the schemes need, and that is not there."""
    choice = _choice(result, given)
    needed = [Path(choice.linux)] if choice.linux and choice.linux not in RELEASES else []
    needed += [choice.config] if choice.config and choice.config != DEBIAN_CONFIG else []
    for scheme in _schemes(result, choice):
        needed += paths_in(scheme.model_dump())
    return [f"{path}: there is no such file" for path in dict.fromkeys(needed) if not path.exists()]


def workload_of(result: Result) -> Workload:
    own = result.inputs.workload
    if own and not Path(own).exists():
        raise InputError(f"the result's workload was in {own}: give its folder as --workload")
    if not own and result.workload == "image":
        raise InputError(
            "the result is of your own image: give --image, with the options that it had"
        )
    return load_workload(own or result.workload)


def experiment_of(
    result: Result,
    workload: Workload,
    given: KernelChoice,
    isv: isvgen.Isv | None = None,
    time_limit_seconds: float | None = None,
) -> Experiment:
    """With exactly as many boots as the result had."""
    longest = max(result.schemes.values(), key=lambda run: run.boots, default=None)
    if longest is None or not longest.boots:
        raise InputError("the result has no figures to reproduce: no scheme of it ran")
    return Experiment(
        workload=workload,
        schemes=_schemes(result, _choice(result, given)),
        machine=reader.validate(Machine, result.machine, "the result's machine"),
        size_name=result.size,
        tests=list(longest.tests),
        isv=isv,
        time_limit_seconds=time_limit_seconds,
        seed=result.seed,
        goal=reader.validate(Goal, {"boots": longest.boots}, "the result"),
        sampled=result.inputs.sampled,
        neighbours=load_neighbours(result.inputs.neighbours),
    )


@contextmanager
def packages_of(result: Result) -> Iterator[list[str]]:
    """Builds use the result's Debian packages. The list gains each that turns out to be missing."""
    inputs = result.inputs
    recorded = {label: list(map(Package.of, lines)) for label, lines in inputs.debian.items()}
    with (
        compiler.pinned(list(map(Package.of, inputs.compiler))) as missing,
        pins.pinned(recorded, missing),
    ):
        yield missing


def other_engine(result: Result, engine: Engine) -> list[str]:
    if engine.version == result.engine_version:
        return []
    return [f"the engine {result.engine} {result.engine_version}: this one is {engine.version}"]


def other_builds(result: Result, experiment: Experiment) -> list[str]:
    """Builds all that the experiment needs. A sentence on each part that comes out otherwise."""
    schemes: dict[str, list[str]] = {part: [] for part in Hashes.model_fields}
    for scheme in with_baselines(experiment.schemes):
        if then := result.schemes[scheme.name].hashes:
            _, now = prepare(experiment, scheme, Path())
            for part in (p for p in schemes if getattr(then, p) != getattr(now, p)):
                schemes[part].append(scheme.name)
    return [
        f"the {part} of {', '.join(names)}: it has another hash here; see {MADE_FROM[part]}"
        for part, names in schemes.items()
        if names
    ]


def other_python(result: Result) -> list[str]:
    now = provenance.python_versions()
    changed = ((name, then) for name, then in result.inputs.python.items() if now.get(name) != then)
    return [f"{name} was {then}, and is {now.get(name, 'absent')}" for name, then in changed]


def other_figures(then: Result, now: Result) -> list[str]:
    """A sentence on each test whose time is not the same in every boot."""
    found = []
    for name, run in then.schemes.items():
        for test, timing in run.tests.items():
            again = now.schemes[name].tests.get(test)
            if again is None:
                found.append(f"{test} under {name}: it failed this time")
            elif again.by_boot[: run.boots] != timing.by_boot:
                cycles = f"{timing.cycles:,.1f} cycles then, and {again.cycles:,.1f} now"
                found.append(f"{test} under {name}: {cycles}")
    return found
