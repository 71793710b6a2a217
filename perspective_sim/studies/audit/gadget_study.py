"""perspective gadget-study"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import isvgen
from perspective_sim.config.workload import Workload
from perspective_sim.engines.parallel import Pool
from perspective_sim.options import (
    OfWorkloads,
    workloads_named,
)
from perspective_sim.studies.audit.report import VIEWS, Counts, GadgetReport, Race, Studied
from perspective_sim.studies.audit.study import target_of
from perspective_sim.studies.study import Bench, Study
from perspective_sim.views import static_analysis, tracing
from perspective_sim.views.auditor import drivers, runner
from perspective_sim.views.auditor.findings import KINDS
from perspective_sim.views.auditor.report import AuditReport
from perspective_sim.views.auditor.session import Target

SCHEME = "perspective++"
OTHER_SEEDS = (101, 102, 103, 104)
RATE_SEEDS = drivers.SEEDS[:3]


def _outside(report: AuditReport, isv: isvgen.Isv) -> Counts:
    counts, trusts = dict.fromkeys(KINDS, 0), isv.trust()
    for finding in report.findings:
        counts[finding.kind] += not trusts(finding.load.offset)
    return counts


def _races(whole: Target, isv: isvgen.Isv, pool: Pool) -> list[Race]:
    def race(seed: int) -> Race:
        everywhere, inside = (
            runner.whole_audit(target, [drivers.of_seed(seed, target.system_calls())], pool)
            for target in (whole, replace(whole, isv=isv))
        )
        found = len(everywhere.findings)
        return Race(
            whole_seconds=sum(effort.host_seconds for effort in everywhere.drivers.values()),
            whole_gadgets=found,
            whole_gadgets_inside=found - sum(_outside(everywhere, isv).values()),
            bounded_seconds=sum(effort.host_seconds for effort in inside.drivers.values()),
            bounded_gadgets=len(inside.findings),
        )

    return list(map(race, RATE_SEEDS))


def _measure(target: Target, workloads: Sequence[Workload], pool: Pool) -> GadgetReport:
    image, calls = target.image, target.system_calls()
    first = runner.whole_audit(target, runner.usual_drivers(target), pool)
    second = runner.whole_audit(target, [drivers.of_seed(s, calls) for s in OTHER_SEEDS], pool)
    known = {finding.id for finding in first.findings}
    new = second.model_copy(update={"findings": [f for f in second.findings if f.id not in known]})

    def studied(workload: Workload) -> Studied:
        dynamic = tracing.dynamic_isv(target.kernel, target.options, workload)
        static = static_analysis.static_isv(target.kernel, workload)
        views = dict(
            zip(VIEWS, (static, dynamic, runner.pruned(dynamic, target, first)), strict=True)
        )
        return Studied(
            blocked={name: _outside(first, isv) for name, isv in views.items()},
            blocked_of_second={name: _outside(second, isv) for name, isv in views.items()},
            blocked_of_new={name: _outside(new, isv) for name, isv in views.items()},
            functions={name: len(isv.functions) for name, isv in views.items()},
            races=_races(target, dynamic, pool),
        )

    nothing = isvgen.empty_view(image)
    return GadgetReport(
        **first.model_dump(include={"engine", "engine_version", "machine", "kernel"}),
        found=_outside(first, nothing),
        found_by_second=_outside(second, nothing),
        new_in_second=_outside(new, nothing),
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
