"""One driver's run under the auditor. It is deterministic, so one that has ended is kept."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

import isvgen
from perspective_sim.build.kernel import Kernel
from perspective_sim.build.store import Input, cached
from perspective_sim.config.machine import Machine
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.guest.job import Domain
from perspective_sim.guest.scene import for_all, workload_guest
from perspective_sim.views import static_analysis, tracing
from perspective_sim.views.auditor.drivers import Driver, Plan
from perspective_sim.views.auditor.programs import writing
from perspective_sim.views.auditor.programs.feed import Programs, feeding
from perspective_sim.views.auditor.programs.fuzzer import Fuzzer

PROGRAMS_FOLDER = Path(writing.__file__).parent


class Sighting(BaseModel):
    """As qemu-ext/tasks/audit/audit.cc gives it, by address."""

    kind: Literal["mds", "cache", "port"]
    load: int
    branch: int
    steered: bool
    bits: int | None = None  # of the load's address that the user controls, if that was measured
    confirmed: bool | None = None
    path: list[int]  # from the branch's wrong target to the transmitter

    @property
    def gadget(self) -> tuple[str, int, int]:
        return self.kind, self.load, self.path[-1]

    @property
    def rank(self) -> tuple[int, bool, bool]:
        """The greatest is the most dangerous."""
        return self.bits or 0, bool(self.confirmed), self.steered


class Calls(BaseModel):
    """Of a driver that runs programs."""

    programs: int
    made: int
    succeeded: int


class Session(BaseModel):
    error: str | None = None  # if set, there is nothing else
    gadgets: list[Sighting] = []
    code: list[int] = []  # an address in each piece that ran for the container
    branches: list[int] = []  # that were forced
    wrong_paths: int = 0
    instructions: int = 0  # of the kernel, on the real path
    host_seconds: float = 0
    calls: Calls | None = None
    corpus: list[str] = []  # the programs that reached something new


@dataclass(frozen=True)
class Target:
    """A kernel, or the part of it that is in a view."""

    kernel: Kernel
    options: tuple[str, ...]
    machine: Machine
    isv: isvgen.Isv | None = None
    ranks: bool = False  # and confirms, which pruning has no need of

    @cached_property
    def image(self) -> isvgen.KernelImage:
        return isvgen.KernelImage(self.kernel.vmlinux)

    @cached_property
    def view(self) -> isvgen.Isv:
        return self.isv or isvgen.full_view(self.image)

    @cached_property
    def system_calls(self) -> list[str]:
        return static_analysis.calls_of_view(self.image, self.view)

    def settings(self) -> dict[str, object]:
        """As qemu-ext/tasks/spec.cc reads them."""
        start, own = self.image.text_start, (m for m in self.view.functions if not m.module)
        return {
            "branches": [(start + m.offset, start + m.offset + m.size) for m in own],
            "text": (start, start + self.image.text_size),
            "aims": self.ranks,
        }

    def covers(self, address: int) -> bool:
        return self._trusts(address - self.image.text_start)

    @cached_property
    def _trusts(self) -> Callable[[int], bool]:
        return self.view.trust()


def _find(target: Target, trial: Trial, watch: Watch, **settings: object) -> Session:
    found = QemuEngine().run_task("audit", [trial], watch, **target.settings(), **settings)
    return Session.model_validate_json(found)


def _find_by_plan(target: Target, plan: Plan, trial: Trial, watch: Watch) -> Session:
    fuzzer = Fuzzer(target.system_calls, plan.wanted or target.system_calls)

    def programs() -> Programs:
        yield from fuzzer.replay(plan.given)
        files = [" ".join(words) for words in trial.console.reports("file")]
        yield from fuzzer.fuzz(plan.seed, plan.count, files)

    with feeding(programs) as feed:
        try:
            session = _find(target, trial, watch, **feed.settings)
        except RunError as error:
            if not feed.running:
                raise
            (last := trial.out / "last-program.txt").write_text(writing.lines_of(feed.running))
            raise RunError(f"{error}\nThe program that was running is in {last}") from error
    session.host_seconds += feed.seconds
    session.calls = Calls(programs=feed.programs, made=feed.calls, succeeded=feed.succeeded)
    session.corpus = [writing.lines_of(program) for program in fuzzer.corpus]
    return session


def run(target: Target, driver: Driver, watch: Watch) -> Session:
    """Raises RunError if the guest fails."""
    domains, plan = for_all(Domain(isvgen.empty_view(target.image))), driver.plan
    guest = workload_guest(target.kernel, target.options, driver.workload, driver.size, domains)

    def audit(out: Path) -> None:
        trial = Trial(guest, target.machine, None, out)
        found = _find_by_plan(target, plan, trial, watch) if plan else _find(target, trial, watch)
        (out / "session.json").write_text(found.model_dump_json())

    inputs: list[Input] = [*tracing.inputs_of(guest), QemuEngine().fingerprint, Path(__file__)]
    inputs += [target.machine.model_dump_json(), repr(target.settings())]
    # Python does not promise that its random numbers stay the same between its versions.
    inputs += [plan.identity(), PROGRAMS_FOLDER, repr(sys.version_info[:2])] if plan else []
    entry = cached("audit", inputs, audit, f"Auditing the kernel: {driver.name}")
    session = Session.model_validate_json((entry / "session.json").read_text())
    session.gadgets = [gadget for gadget in session.gadgets if target.covers(gadget.load)]
    return session
