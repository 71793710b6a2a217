"""A whole audit: several drivers on one target."""

import logging
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import isvgen
from perspective_sim.config.workload import EVALUATED
from perspective_sim.engines.parallel import Pool
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.views.auditor import drivers, findings, session
from perspective_sim.views.auditor.drivers import Driver
from perspective_sim.views.auditor.report import AuditReport, Effort
from perspective_sim.views.auditor.session import Session, Target

log = logging.getLogger(__name__)

TIME_LIMIT_SECONDS = 3600


def usual_drivers(target: Target, seeds: Iterable[int] = drivers.SEEDS) -> list[Driver]:
    calls = target.system_calls()
    return [*map(drivers.of_workload, EVALUATED), *(drivers.of_seed(s, calls) for s in seeds)]


def _report(
    target: Target, done: Mapping[str, Session], commands: Mapping[str, str]
) -> AuditReport:
    sessions, engine = {name: done[name] for name in commands if name in done}, QemuEngine()
    return AuditReport(
        engine=engine.name,
        engine_version=engine.version,
        machine=target.machine.model_dump(),
        kernel=isvgen.KernelIdentity.of(target.image),
        bounded_to=target.isv.origin if target.isv else None,
        drivers={
            name: Effort(**each.model_dump(exclude={"gadgets"}), gadgets=len(each.gadgets))
            for name, each in sessions.items()
        },
        unfinished=[name for name in commands if name not in done],
        findings=findings.gather(target.image, sessions, commands),
    )


def audit(
    target: Target,
    chosen: Sequence[Driver],
    pool: Pool,
    out: Path | None = None,
    command: Sequence[str] = ("perspective", "audit"),
) -> AuditReport:
    """If it is interrupted, `out` gets what was found. `command` audits this target again."""
    by_name, done = {driver.name: driver for driver in chosen}, dict[str, Session]()
    commands = {name: shlex.join([*command, *each.arguments]) for name, each in by_name.items()}

    def one(name: str, watch: Watch) -> Session:
        try:
            done[name] = session.run(target, by_name[name], watch)
        except RunError as error:
            if watch.cancelled.is_set():
                raise
            done[name] = Session(error=str(error))
        return done[name]

    try:
        pool.run(by_name, one, failed=lambda outcome: outcome.error)
    except KeyboardInterrupt:
        if out:
            _report(target, done, commands).save(out)
        raise
    return _report(target, done, commands)


def whole_audit(target: Target, chosen: Sequence[Driver], pool: Pool) -> AuditReport:
    """Raises RunError unless every driver ran."""
    report = audit(target, chosen, pool)
    if problem := next(report.problems(), None):
        raise RunError(f"the audit is not whole: {problem}")
    return report


def pruned(isv: isvgen.Isv, target: Target, report: AuditReport) -> isvgen.Isv:
    gadgets = isvgen.gadgets_of_audit(report.kernel, report.findings)
    return isvgen.prune(isv, target.image, gadgets, "the audit").view


def without_gadgets(isv: isvgen.Isv, target: Target) -> isvgen.Isv:
    """ISV++, by the usual audit of the whole kernel."""
    log.info("Auditing the kernel (minutes, the first time)")
    return pruned(isv, target, whole_audit(target, usual_drivers(target), Pool(TIME_LIMIT_SECONDS)))
