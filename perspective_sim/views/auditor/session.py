"""One driver's run under the auditor. It is deterministic, so one that has ended is kept."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

import isvgen
from perspective_sim.build.kernel import Kernel
from perspective_sim.build.store import cached
from perspective_sim.config.machine import Machine
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.guest.job import Domain
from perspective_sim.guest.scene import for_all, workload_guest
from perspective_sim.views import static_analysis, tracing
from perspective_sim.views.auditor.drivers import Driver


class Sighting(BaseModel):
    """As qemu-ext/tasks/audit.cc gives it, by address."""

    kind: Literal["mds", "cache", "port"]
    load: int
    branch: int
    steered: bool
    path: list[int]  # from the branch's wrong target to the transmitter

    @property
    def gadget(self) -> tuple[str, int, int]:
        return self.kind, self.load, self.path[-1]


class Session(BaseModel):
    error: str | None = None  # if set, there is nothing else
    gadgets: list[Sighting] = []
    wrong_paths: int = 0
    instructions: int = 0  # of the kernel, on the real path
    host_seconds: float = 0


@dataclass(frozen=True)
class Target:
    """A kernel, or the part of it that is in a view."""

    kernel: Kernel
    options: tuple[str, ...]
    machine: Machine
    isv: isvgen.Isv | None = None

    @cached_property
    def image(self) -> isvgen.KernelImage:
        return isvgen.KernelImage(self.kernel.vmlinux)

    @cached_property
    def view(self) -> isvgen.Isv:
        return self.isv or isvgen.full_view(self.image)

    def system_calls(self) -> list[str]:
        return static_analysis.calls_of_view(self.image, self.view)

    def covers(self, address: int) -> bool:
        return self._trusts(address - self.image.text_start)

    @cached_property
    def _trusts(self) -> Callable[[int], bool]:
        return self.view.trust()


def run(target: Target, driver: Driver, watch: Watch) -> Session:
    """Raises RunError if the guest fails."""
    engine, start = QemuEngine(), target.image.text_start
    domains = for_all(Domain(isvgen.empty_view(target.image)))
    guest = workload_guest(target.kernel, target.options, driver.workload, driver.size, domains)
    own = (member for member in target.view.functions if not member.module)
    branches = [(start + m.offset, start + m.offset + m.size) for m in own]

    def audit(out: Path) -> None:
        trial = Trial(guest, target.machine, None, out)
        found = engine.run_task("audit", [trial], watch, branches=branches)
        (out / "session.json").write_text(found)

    settings = [engine.fingerprint, target.machine.model_dump_json(), repr(branches)]
    entry = cached("audit", [*tracing.inputs_of(guest), *settings], audit, "")
    session = Session.model_validate_json((entry / "session.json").read_text())
    session.gadgets = [gadget for gadget in session.gadgets if target.covers(gadget.load)]
    return session
