"""A whole audit: several drivers on one target."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import isvgen
from perspective_sim.config.workload import EVALUATED
from perspective_sim.engines.parallel import Pool
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.views.auditor import coverage, drivers, findings, session
from perspective_sim.views.auditor.drivers import Driver
from perspective_sim.views.auditor.report import AuditReport, Effort
from perspective_sim.views.auditor.session import Session, Target

TIME_LIMIT_SECONDS = 3600


def usual_drivers(target: Target) -> list[Driver]:
    seeded = (drivers.of_seed(seed, target.system_calls) for seed in drivers.SEEDS)
    return [*map(drivers.of_workload, EVALUATED), *seeded]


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
            name: Effort(
                **each.model_dump(include={"error", "wrong_paths", "instructions", "host_seconds"}),
                gadgets=len(each.gadgets),
                covered=coverage.of(target, [each]),
                calls=each.calls,
            )
            for name, each in sessions.items()
        },
        unfinished=[name for name in commands if name not in done],
        covered=coverage.of(target, sessions.values()),
        findings=findings.gather(target.image, sessions, commands),
        programs=list(dict.fromkeys(text for each in sessions.values() for text in each.corpus)),
    )


def _run(target: Target, chosen: Sequence[Driver], pool: Pool, done: dict[str, Session]) -> None:
    by_name = {driver.name: driver for driver in chosen}

    def one(name: str, watch: Watch) -> Session:
        try:
            done[name] = session.run(target, by_name[name], watch)
        except RunError as error:
            if watch.cancelled.is_set():
                raise
            done[name] = Session(error=str(error))
        return done[name]

    pool.run(by_name, one, failed=lambda outcome: outcome.error)


def audit(
    target: Target, chosen: Sequence[Driver], pool: Pool, out: Path, command: Sequence[str]
) -> AuditReport:
    """If it is interrupted, `out` gets what was found. `command` audits this target again."""
    commands = {each.name: shlex.join([*command, *each.arguments]) for each in chosen}
    done: dict[str, Session] = {}
    try:
        _run(target, chosen, pool, done)
    except KeyboardInterrupt:
        _report(target, done, commands).save(out)
        raise
    return _report(target, done, commands)


def whole_sessions(target: Target, chosen: Sequence[Driver], pool: Pool) -> list[Session]:
    """Raises RunError unless every driver ran."""
    done: dict[str, Session] = {}
    _run(target, chosen, pool, done)
    for driver in chosen:
        if error := done[driver.name].error:
            raise RunError(f"the audit is not whole: {driver.name} failed: {error}")
    return [done[driver.name] for driver in chosen]


def pruned(isv: isvgen.Isv, target: Target, sessions: Iterable[Session]) -> isvgen.Isv:
    loads = sorted({sighting.load for each in sessions for sighting in each.gadgets})
    build, start = target.image.build_id, target.image.text_start
    gadgets = [isvgen.Gadget(f"{load:#x}", (), build, load - start) for load in loads]
    return isvgen.prune(isv, target.image, gadgets, "the audit").view


def without_gadgets(isv: isvgen.Isv, target: Target) -> isvgen.Isv:
    """ISV++, by the usual audit of the whole kernel."""
    pool = Pool(TIME_LIMIT_SECONDS)
    return pruned(isv, target, whole_sessions(target, usual_drivers(target), pool))
