"""The studies of a sweep, each in a folder of its own."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import isvgen
from perspective_sim.build import kernel, qemu, tools
from perspective_sim.build.store import digest
from perspective_sim.config import reader
from perspective_sim.config.kernel import KernelChoice
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.sweep import PROFILES, Sweep
from perspective_sim.engines.parallel import Progress
from perspective_sim.errors import InputError, PerspectiveError
from perspective_sim.options import OnEngine, Parallel
from perspective_sim.paths import CONFIGS, HW, LINUX_PATCHES, PACKAGE, QEMU_EXT, WORKLOADS
from perspective_sim.results.folder import claim
from perspective_sim.results.report import Report
from perspective_sim.resuming import held_in
from perspective_sim.studies.leaks.study import LeakTest
from perspective_sim.studies.profile.study import Profiler
from perspective_sim.studies.registry import STUDIES
from perspective_sim.studies.study import Bench, Study

log = logging.getLogger(__name__)

SOURCES = (
    PACKAGE,
    Path(isvgen.__file__).parent,
    CONFIGS / "machines",
    CONFIGS / "schemes",
    HW,
    LINUX_PATCHES,
    QEMU_EXT,
    WORKLOADS,
)


def _named(name: str, plan: Sweep, jobs: int | None) -> Study:
    [kind] = reader.pick("study", [name], STUDIES).values()
    if (study := kind.for_sweep()) is None:
        raise InputError(f"the study {name} needs arguments, so run it as a command of its own")
    given: dict[str, Any] = {"jobs": jobs} if isinstance(study, Parallel) else {}
    if isinstance(study, OnEngine):
        given |= {"engine": plan.engine, "gem5": plan.gem5}
    if isinstance(study, LeakTest) and plan.leak_schemes:
        given["scheme"] = [plan.located(word) for word in plan.leak_schemes]
        for scheme in given["scheme"]:
            load_scheme(scheme, plan.kernel)
    return replace(study, **given)


def _profilers(plan: Sweep) -> Iterator[tuple[str, Study]]:
    for each in plan.profiles:
        scheme, machine = plan.located(each.scheme), plan.located(each.machine)
        loaded = load_scheme(scheme, plan.kernel)
        for workload in map(plan.located, each.workloads):
            study = Profiler(workload=workload, scheme=scheme, machine=machine)
            name = study.experiment([loaded]).workload.name
            yield f"{PROFILES}/{Path(machine).stem}/{loaded.name}/{name}", study


def all_of(plan: Sweep, jobs: int | None = None) -> dict[str, Study]:
    """By their folders. Raises InputError unless each can run."""
    named = (_named(name, plan, jobs) for name in plan.studies)
    found = {study.NAME: study for study in named}
    for folder, study in _profilers(plan):
        if found.setdefault(folder, study) is not study:
            raise InputError(f"{plan.name} has {folder} twice")
    return found


def _report_of(study: Study, out: Path, choice: KernelChoice, progress: Progress) -> Report:
    """The one in its folder, if these very sources made it and nothing in it failed."""

    def finished(file: Path) -> Iterator[tuple[str | None, Report]]:
        if not (report := study.REPORT.load_file(file)).failed():
            yield report.sources, report

    linux = kernel.inputs_of(kernel.USUAL.under(choice))
    engine = study.load_engine().fingerprint if isinstance(study, OnEngine) else ""
    own = study.chosen_inputs()
    key = digest([*SOURCES, *linux, *own, qemu.get().program, tools.toolchain("g++"), engine])
    if earlier := held_in([out / study.REPORT.FILE_NAME], finished).get(key):
        return earlier
    log.info("Running the study %s", study.NAME)
    with claim(out) as folder:
        bench = Bench(folder, choice, progress)
        report = study.run(bench)
        assert isinstance(report, Report)
        report.sources = key
        bench.save(report)
    return report


def run(study: Study, out: Path, choice: KernelChoice, progress: Progress) -> list[str]:
    """Gives its problems."""
    try:
        report = _report_of(study, out, choice, progress)
    except (PerspectiveError, isvgen.IsvError, OSError) as error:
        return [f"{study.NAME} failed: {error}"]
    return [f"{study.NAME} failed: {problem}" for problem in report.problems()]
