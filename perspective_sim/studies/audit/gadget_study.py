"""perspective gadget-study"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import isvgen
from perspective_sim.config.workload import Workload
from perspective_sim.engines.parallel import Pool
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.options import (
    OfWorkloads,
    workloads_named,
)
from perspective_sim.studies.audit.report import VIEWS, Counts, GadgetReport, Race, Studied
from perspective_sim.studies.audit.study import target_of
from perspective_sim.studies.study import Bench, Study
from perspective_sim.views import static_analysis, tracing
from perspective_sim.views.auditor import coverage, drivers, runner
from perspective_sim.views.auditor.findings import KINDS
from perspective_sim.views.auditor.session import Session, Target

SCHEME = "perspective++"
FIRST_SEED, SECOND_SEED = 1, 101
PROGRAMS = 250  # of each of those, by which a seed reaches little more
RATE_SEEDS = (1, 2, 3)

Gadgets = set[tuple[str, int, int]]  # as Sighting.gadget


def _audit(target: Target, seed: int, programs: int, pool: Pool) -> Session:
    driver = drivers.of_seed(seed, target.system_calls, programs)
    return runner.whole_sessions(target, [driver], pool)[0]


def _gadgets(audit: Session) -> Gadgets:
    return {sighting.gadget for sighting in audit.gadgets}


def _outside(gadgets: Gadgets, view: Target) -> Counts:
    counts = dict.fromkeys(KINDS, 0)
    for kind, load, _ in gadgets:
        counts[kind] += not view.covers(load)
    return counts


def _race(whole: Target, view: Target, seed: int, pool: Pool) -> Race:
    everywhere, inside = (_audit(each, seed, drivers.PROGRAMS, pool) for each in (whole, view))
    return Race(
        whole_seconds=everywhere.host_seconds,
        whole_gadgets=len(everywhere.gadgets),
        whole_gadgets_inside=sum(view.covers(each.load) for each in everywhere.gadgets),
        bounded_seconds=inside.host_seconds,
        bounded_gadgets=len(inside.gadgets),
    )


def _measure(target: Target, workloads: Sequence[Workload], pool: Pool) -> GadgetReport:
    audit, other = (_audit(target, seed, PROGRAMS, pool) for seed in (FIRST_SEED, SECOND_SEED))
    first, second = _gadgets(audit), _gadgets(other)

    def studied(workload: Workload) -> Studied:
        dynamic = tracing.dynamic_isv(target.kernel, target.options, workload)
        static = static_analysis.static_isv(target.kernel, workload)
        isvs = dict(
            zip(VIEWS, (static, dynamic, runner.pruned(dynamic, target, [audit])), strict=True)
        )
        views = {name: replace(target, isv=isv) for name, isv in isvs.items()}
        return Studied(
            blocked={name: _outside(first, view) for name, view in views.items()},
            blocked_of_second={name: _outside(second, view) for name, view in views.items()},
            blocked_of_new={name: _outside(second - first, view) for name, view in views.items()},
            functions={name: len(isv.functions) for name, isv in isvs.items()},
            functions_covered={n: coverage.of(v, [audit]).functions for n, v in views.items()},
            races=[_race(target, views["dynamic"], seed, pool) for seed in RATE_SEEDS],
        )

    nothing, engine = replace(target, isv=isvgen.empty_view(target.image)), QemuEngine()
    return GadgetReport(
        engine=engine.name,
        engine_version=engine.version,
        machine=target.machine.model_dump(),
        kernel=isvgen.KernelIdentity.of(target.image),
        covered=coverage.of(target, [audit]),
        found=_outside(first, nothing),
        found_by_second=_outside(second, nothing),
        new_in_second=_outside(second - first, nothing),
        workloads={workload.name: studied(workload) for workload in workloads},
    )


@dataclass(frozen=True, kw_only=True)
class GadgetStudy(OfWorkloads, Study):
    NAME = "gadget-study"
    SUMMARY = "Audit the whole kernel, and count the gadgets that each kind of view blocks."
    REPORT = GadgetReport

    def run(self, bench: Bench) -> GadgetReport:
        workloads = list(workloads_named(self.workloads).values())
        pool = bench.pool(self, runner.TIME_LIMIT_SECONDS)
        return _measure(target_of(SCHEME, bench), workloads, pool)
