"""One workload under several schemes: what to run, and how to read what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import isvgen
from perspective_sim.build import policies
from perspective_sim.build.kernel import Kernel
from perspective_sim.build.store import digest, file_hash
from perspective_sim.config.goal import ONE_BOOT, Goal
from perspective_sim.config.machine import Machine
from perspective_sim.config.scheme import Scheme, with_baselines
from perspective_sim.config.workload import ImageWorkload, Size, Workload, kernel_fragments
from perspective_sim.engines.engine import Engine, Measurement, Trial
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import InputError
from perspective_sim.guest import image
from perspective_sim.guest.confirm import confirming_script
from perspective_sim.guest.console import Console
from perspective_sim.guest.job import Domain
from perspective_sim.guest.scene import NEIGHBOURS_SIZE, Neighbour, workload_guest
from perspective_sim.kernels import kernel_of
from perspective_sim.results.kbest import k_best
from perspective_sim.results.record import Hashes, Timing
from perspective_sim.views import tracing
from perspective_sim.views.of_scheme import domain_of, domains_of

DEFAULT_SCHEMES = ("bookkeeping", "fence", "perspective")


@dataclass(frozen=True)
class Experiment:
    workload: Workload
    schemes: Sequence[Scheme]
    machine: Machine
    size_name: str = "quick"
    tests: Sequence[str] = ()  # all of the size's, if empty
    isv: isvgen.Isv | None = None  # in place of the dynamic ISV that would be traced
    time_limit_seconds: float | None = None  # for each simulator process; else the size's
    seed: int = 0  # of the first boot. Each further boot has the next.
    goal: Goal = ONE_BOOT
    sampled: bool = True  # an engine may estimate a long run from parts of it
    neighbours: Sequence[Workload] = ()

    def __post_init__(self) -> None:
        """Refuse what cannot run before anything is built."""
        _ = self.size, *(each.size(NEIGHBOURS_SIZE) for each in self.neighbours)
        policies.require_known(with_baselines(self.schemes), self.machine)
        if self.isv and not any(
            s.view and s.view.isv in ("dynamic", "pruned") for s in self.schemes
        ):
            raise InputError("an ISV was given, but none of the schemes would use it")

    @property
    def size(self) -> Size:
        size = self.workload.size(self.size_name)
        return size.only(self.tests) if self.tests else size

    @property
    def time_limit(self) -> float:
        containers = 1 + len(self.neighbours)
        return self.time_limit_seconds or containers * self.size.time_limit_minutes * 60

    def kernel_of(self, scheme: Scheme) -> Kernel:
        return kernel_of(scheme, *kernel_fragments(self.workload, *self.neighbours))

    def domain_of(self, scheme: Scheme, built: Kernel) -> Domain | None:
        """That of the measured container."""
        return domain_of(scheme, built, self.workload, self.isv, self.time_limit_seconds)

    def configuration_hash(self, scheme: Scheme) -> str:
        parts = (scheme.machine(self.machine), scheme, self.size)
        return digest(part.model_dump_json() for part in parts)


def prepare(experiment: Experiment, scheme: Scheme, out: Path) -> tuple[Trial, Hashes]:
    """Build all that the scheme needs to run the workload."""
    built, workload = experiment.kernel_of(scheme), experiment.workload
    others, limit = experiment.neighbours, experiment.time_limit_seconds
    domains = domains_of(scheme, built, workload, experiment.isv, limit)
    neighbours = {
        key: Neighbour(each, domains_of(scheme, built, each, None, limit))
        for key, each in {id(each): each for each in others}.items()
    }
    guest = workload_guest(
        built,
        scheme.kernel_options,
        workload,
        experiment.size,
        domains,
        neighbours=[neighbours[id(each)] for each in others],
        rehearsal=scheme.rehearsal,
        beforehand=confirming_script(scheme),
    )
    trial = Trial.under(scheme, replace(guest, seed=experiment.seed), experiment.machine, out)
    views = [isvgen.pack(domain.isv) for domain in domains.values() if domain]
    hashes = Hashes(
        kernel=file_hash(built.vmlinux),
        image=digest([guest.initramfs, *map(image.identity, (workload, *others))]),
        view=digest(views) if views else None,
        configuration=experiment.configuration_hash(scheme),
        policy=file_hash(trial.library) if trial.library else None,
    )
    return replace(trial, sampled=experiment.sampled), hashes


def what_the_kernel_lacked(experiment: Experiment, scheme: Scheme, console: Console) -> str:
    """A line to add to a run's error, or nothing. It traces the image's container that failed."""
    workload, failed = experiment.workload, {name for name, _ in console.reports("failed")}
    roles = workload.containers if isinstance(workload, ImageWorkload) else {}
    role = next((role for role in roles if role in failed), None)
    if role is None:
        return ""
    built, limit = experiment.kernel_of(scheme), experiment.time_limit
    return tracing.lacking_calls(built, scheme.kernel_options, workload, limit, role)


def timings(
    experiment: Experiment, measurement: Measurement, console: Console
) -> dict[str, Timing]:
    """Match the regions that the engine timed with the names that the guest gave them."""
    try:
        named = {name: (int(id_), int(ops)) for id_, name, ops in console.reports("region")}
    except ValueError as error:
        raise console.failure(
            "the guest named a region wrongly: want ID NAME OPERATIONS"
        ) from error
    if len(console.reports("region")) != len(measurement.regions):
        raise console.failure("the guest did not name as many regions as it marked")

    found = {}
    for test, count in experiment.size.tests.items():
        region_id, operations = named.get(test, (-1, 0))
        region = measurement.regions.get(region_id)
        if region is None or count not in (len(region.samples), len(region.samples) * operations):
            raise console.failure(f"the guest did not run {test} {count} times")
        by_k_best = experiment.workload.statistic == "k-best"
        cycles, converged = k_best(region.samples) if by_k_best else (fmean(region.samples), True)
        found[test] = Timing(
            cycles=cycles / operations,
            samples=len(region.samples),
            converged=converged,
            counters=region.counters,
        )
    return found


def measure_together(
    engine: Engine, trials: Sequence[tuple[Experiment, Trial]], watch: Watch
) -> list[Measurement]:
    """Raise RunError unless each trial has all the timings that its experiment asks for."""
    found = engine.measure_together([trial for _, trial in trials], watch)
    for (experiment, trial), measurement in zip(trials, found, strict=True):
        timings(experiment, measurement, trial.console)
    return found
