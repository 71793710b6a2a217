"""perspective check"""

from collections.abc import Sequence
from dataclasses import dataclass

from perspective_sim.config import reader
from perspective_sim.config.scheme import UNSAFE, Scheme
from perspective_sim.config.scheme_file import load_scheme_with_view
from perspective_sim.config.workload import load_workload
from perspective_sim.errors import InputError
from perspective_sim.guest.job import Guest
from perspective_sim.options import (
    OnEngine,
    count,
    list_option,
    option,
)
from perspective_sim.studies.checker import findings, guests
from perspective_sim.studies.checker.report import CheckReport
from perspective_sim.studies.study import Bench, Study

SOAK_SECONDS = 3
SOAK_TIME_LIMIT_PER_SECOND = 1200


@dataclass(frozen=True, kw_only=True)
class Checker(OnEngine, Study):
    NAME = "check"
    SUMMARY = "Run the ownership checker beside a workload, or in a soak of stress-ng."
    REPORT = CheckReport

    workload: str | None = option(None, "as for `run` (default: the soak)", nargs="?")
    scheme: str = option(guests.SCHEME, "whose kernel to check")
    size: str | None = option(None, "one of the workload's sizes (default: quick)", type=str.lower)
    under: Sequence[str] = list_option(
        f"the soak's conditions (default: {','.join(guests.CONDITIONS)})"
    )
    seconds: int | None = option(
        None,
        "the soak's length by the guest's clock; on the qemu engine "
        f"each instruction counts as a cycle (default: {SOAK_SECONDS})",
        type=count,
    )

    def _guests(self, scheme: Scheme) -> tuple[str, dict[str, Guest], float]:
        """What runs, each guest by its column's name, and their usual time limit."""
        if self.workload:
            if self.under or self.seconds:
                raise InputError("--under and --seconds are for the soak, which takes no workload")
            workload, name = load_workload(self.workload), self.size or "quick"
            size = workload.size(name)
            guest = guests.beside(workload, size, scheme)
            return workload.name, {name: guest}, size.time_limit_minutes * 60
        if self.size:
            raise InputError("--size needs a workload")
        seconds = self.seconds or SOAK_SECONDS
        conditions = guests.conditions_for(scheme)
        chosen = reader.pick("condition", self.under or conditions, conditions)
        soaks = {name: guests.soak(each, seconds, scheme) for name, each in chosen.items()}
        return "soak", soaks, seconds * SOAK_TIME_LIMIT_PER_SECOND

    def run(self, bench: Bench) -> CheckReport:
        scheme, engine = load_scheme_with_view(self.scheme, bench.kernel), self.load_engine()
        machine = scheme.machine(self.load_machine())
        engine.require_support(findings.with_ideal_caches(machine))
        workload, by_name, time_limit = self._guests(scheme)
        # Software that enforces the views by itself does not keep the view caches right.
        out, policy = bench.out, UNSAFE if scheme.policy == UNSAFE else "perspective"
        checks = bench.pool(self, time_limit).run(
            by_name,
            lambda name, watch: findings.check(
                by_name[name], machine, engine, out / name, watch, policy
            ),
            failed=lambda outcome: outcome.error,
        )
        return CheckReport(
            engine=engine.name,
            engine_version=engine.version,
            machine=machine.model_dump(),
            workload=workload,
            checks=checks,
        )
