"""Running a guest at QEMU's own speed to an exact point, for a snapshot there."""

import os
import select
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from perspective_sim.build import plugin, qemu
from perspective_sim.build.store import cached, digest
from perspective_sim.engines.engine import Trial, hash_of_built
from perspective_sim.engines.qemu import devices, monitor, snapshot, vm
from perspective_sim.engines.qemu.monitor import Monitor
from perspective_sim.engines.qemu.snapshot import Registers, Snapshot, nameless_file
from perspective_sim.engines.supervisor import Watch
from perspective_sim.guest import markers
from perspective_sim.guest.job import PAYLOAD_ADDRESS, SEED_ADDRESS, SEED_BYTES


class Stop(BaseModel, frozen=True):
    """As qemu-ext/stopper.cc reads it."""

    marker: int = 0  # a control marker, or 0 for the point below
    markers: int = 0  # after so many of the workload's own
    instructions: int = 0  # and so many of these


class Marker(NamedTuple):
    begins: bool
    region: int
    instructions: int


class Arrival(BaseModel):
    """It counts from the snapshot that the run began at."""

    marker: int
    markers: list[Marker]
    registers: Registers
    lines: list[int]  # of data, the oldest first. None on the way to a control marker.
    seconds: float


@dataclass
class Run:
    """A guest that visits its stops in turn. The end of its job is a stop too."""

    monitor: Monitor
    plugin: socket.socket
    ram: Path
    registers: Registers  # at the start

    def arrive(self) -> Arrival:
        self.monitor.execute("cont")
        simulator = self.monitor.simulator
        answers = simulator.wait_until(lambda s: bool(select.select([self.plugin], [], [], s)[0]))
        with self.plugin.makefile() as lines:
            line = lines.readline() if answers else ""
        return Arrival.model_validate_json(line or self.monitor.gone())

    def snapshot(self, arrival: Arrival, next_stop: Stop) -> Snapshot:
        """It holds until the guest goes on."""
        # `stop` would say nothing until the plugin had let go. This pause announces itself first.
        self.monitor.execute("set-action", shutdown="pause")
        self.monitor.send("system_reset")
        self.monitor.wait_for("SHUTDOWN")
        _send(self.plugin, next_stop)
        self.monitor.wait_for_answer()
        self.monitor.execute("set-action", shutdown="poweroff")
        with nameless_file() as stream:
            self.monitor.migrate("migrate", stream)
            state = stream.read_bytes()
        registers = {
            area: self.registers.get(area, {}) | arrival.registers.get(area, {})
            for area in self.registers | arrival.registers
        }
        console = self.monitor.simulator.console.path.read_bytes()
        return Snapshot(self.ram, state, registers, console, arrival.seconds, arrival.lines)


END = Stop(marker=markers.DONE)


def _send(to: socket.socket, stop: Stop) -> None:
    to.sendall(stop.model_dump_json().encode() + b"\n")


@contextmanager
def running(
    trial: Trial, origin: Snapshot | Path, first: Stop, out: Path, watch: Watch, doing: str
) -> Iterator[Run]:
    """`origin` is as for `monitor.launched`."""
    library, pc = vm.option_value(plugin.build_stopper()), vm.Pc.of(trial.machine)
    with ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        _send(ours, first)
        option, passed = f"file={library},socket={theirs.fileno()}", [theirs.fileno()]
        steered = stack.enter_context(
            monitor.launched(trial.guest, pc, origin, out, watch, option, lambda: doing, passed)
        )
        theirs.close()
        ram, registers = (
            (origin, {}) if isinstance(origin, Path) else (origin.ram, origin.registers)
        )
        yield Run(steered, ours, ram, registers)


@cache
def fingerprint() -> str:
    """A hash of all that decides a snapshot, but for the trial."""
    modules = (Path(str(module.__file__)) for module in (devices, monitor, snapshot, vm))
    plugins = (*plugin.STOPPER_SOURCES, plugin.LOCKSTEP_SOURCE)
    return digest([qemu.get().program, *plugins, Path(__file__), *modules])


def _snapshot_at(
    marker: int, trial: Trial, origin: Snapshot | Path, out: Path, watch: Watch, doing: str
) -> Snapshot:
    with running(trial, origin, Stop(marker=marker), out, watch, doing) as run:
        if (arrival := run.arrive()).marker != marker:
            console = run.monitor.simulator.console
            console.require_success()
            raise console.failure("the guest's job ended before it was ready to be measured")
        return run.snapshot(arrival, END)


def _booted(trial: Trial, watch: Watch) -> Snapshot:
    guest, pc = trial.guest, vm.Pc.of(trial.machine)

    def boot(out: Path) -> None:
        with nameless_file() as ram:
            os.truncate(ram, pc.memory_mb << 20)
            _snapshot_at(markers.BOOTED, trial, ram, out, watch, "booting").save(out)

    files = map(hash_of_built, (guest.kernel.bzimage, guest.initramfs))
    sizes = [window.size for window in guest.windows]
    inputs = [fingerprint(), repr((pc, sizes)), pc.command_line(guest), *files]
    return Snapshot.load(cached("checkpoint", inputs, boot, ""))


@contextmanager
def ready(trial: Trial, watch: Watch) -> Iterator[Snapshot]:
    """The guest at its READY marker. Every job starts from its kernel's one cached boot."""
    with _booted(trial, watch).copy() as booted:
        booted.write(PAYLOAD_ADDRESS, trial.guest.payload.read_bytes())
        booted.write(SEED_ADDRESS, trial.guest.seed.to_bytes(SEED_BYTES, "little"))
        yield _snapshot_at(markers.READY, trial, booted, trial.out, watch, "setting the job up")
