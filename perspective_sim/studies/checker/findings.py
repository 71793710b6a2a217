"""Running a guest that checks itself, and gathering what its kernel and its hardware found."""

from pathlib import Path

from pydantic import BaseModel

from perspective_sim.build.store import file_hash
from perspective_sim.config.machine import Machine
from perspective_sim.engines.engine import Engine, Measurement, Trial
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.guest.console import Console
from perspective_sim.guest.job import Guest

STALE = "stale-view-cache-entry"


class Finding(BaseModel):
    count: int
    example: str = ""  # the first


class Check(BaseModel):
    """One run of a guest."""

    kernel: str  # SHA-256
    error: str | None = None  # if set, the run failed and nothing below is filled in
    effort: dict[str, int] = {}
    found: dict[str, Finding] = {}

    @property
    def clean(self) -> bool:
        return not self.error and not any(finding.count for finding in self.found.values())


def kernel_findings(console: Console) -> dict[str, Finding]:
    if not (reports := console.reports("found")):
        raise console.failure("the guest's checker did not report")
    return {kind: Finding(count=int(n), example=" ".join(words)) for kind, n, *words in reports}


def _gather(check: Check, trial: Trial, engine: Engine, runs: list[Measurement]) -> None:
    console = trial.console
    stale = Console(trial.out / f"{engine.name}.log").reports("stale")
    check.found = kernel_findings(console)
    check.found[STALE] = Finding(
        count=sum(run.counters["entries_stale"] for run in runs),
        example=" ".join(stale[0]) if stale else "",
    )
    check.effort = {
        "instructions-modelled": runs[0].instructions,
        **{name: int(n) for name, n in console.reports("checked")},
        "view-cache-entries": sum(run.counters["entries_tested"] for run in runs),
    }
    if lives := console.reports("life"):
        check.effort["containers"] = len(lives)
        check.effort["containers-that-failed"] = sum(life != ["0"] for life in lives)
        check.effort |= {name.replace("_", "-"): int(n) for name, n in console.reports("vmstat")}


def with_ideal_caches(machine: Machine) -> Machine:
    return machine.changed({"hardware": {"ideal_caches": True}}, "the checker")


def check(
    guest: Guest,
    machine: Machine,
    engine: Engine,
    out: Path,
    watch: Watch,
    policy: str = "perspective",
) -> Check:
    """Where one run can serve both, unbounded view caches are tested too: they forget nothing."""
    trials = [Trial(guest, machine, policy, out)]
    unbounded = with_ideal_caches(machine)
    if engine.runs_together(trials[0], ideal := Trial(guest, unbounded, policy, out / "ideal")):
        trials.append(ideal)
    result = Check(kernel=file_hash(guest.kernel.vmlinux))
    try:
        _gather(result, trials[0], engine, engine.measure_together(trials, watch))
    except RunError as error:
        result.error = str(error)
    return result
