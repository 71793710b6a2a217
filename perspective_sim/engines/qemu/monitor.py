"""A QEMU that the host steers through its monitor: from a snapshot, and to another."""

import json
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NoReturn

from perspective_sim.engines.qemu import vm
from perspective_sim.engines.qemu.snapshot import Snapshot, nameless_file
from perspective_sim.engines.supervisor import Simulator, Watch
from perspective_sim.guest.console import Console
from perspective_sim.guest.job import Guest

# QEMU's CPUs take turns, each running for its share of the time to the next timer. That would be
# milliseconds, in which one spins or queues work while the other stands still. This filter, on a
# network with nothing attached, is there only for its timer.
TURN_MICROSECONDS = 50
SHORT_TURNS = (
    *("-netdev", "hubport,id=idle,hubid=0"),
    *("-object", f"filter-buffer,id=turns,netdev=idle,interval={TURN_MICROSECONDS}"),
)
# A stream then has neither the memory, which is in a file, nor the reason for the pause.
CAPABILITIES = [{"capability": name, "state": True} for name in ("x-ignore-shared", "events")]
WITHOUT_RUN_STATE = ("-global", "migration.store-global-state=off")
# After loading a snapshot, QEMU would announce itself to the network for a second. Those timers are
# of the host's clock, and each would cut a CPU's turn short.
WITHOUT_ANNOUNCING = ("-global", "migration.announce-rounds=0")
ANSWER_SECONDS = 120


class Monitor:
    def __init__(self, simulator: Simulator, channel: socket.socket) -> None:
        self.simulator, self._channel, self._lines = simulator, channel, channel.makefile()
        self._events: list[dict[str, Any]] = []
        self._answers: list[dict[str, Any]] = []
        channel.settimeout(ANSWER_SECONDS)

    def gone(self) -> NoReturn:
        """QEMU has ended too early: raise the reason."""
        self.simulator.finish()
        raise self.simulator.console.failure("the guest stopped before its job had ended")

    def _receive(self) -> None:
        try:
            message = json.loads(self._lines.readline() or self.gone())
        except ConnectionError:
            self.gone()
        except TimeoutError as error:
            raise self.simulator.console.failure("QEMU does not answer") from error
        if "QMP" not in message:  # its greeting
            (self._events if "event" in message else self._answers).append(message)

    def send(self, command: str, **arguments: object) -> None:
        try:
            self._channel.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        except ConnectionError:
            self.gone()

    def wait_for_answer(self) -> None:
        while not self._answers:
            self._receive()
        if error := self._answers.pop(0).get("error"):
            raise self.simulator.console.failure(f"QEMU says: {error['desc']}")

    def execute(self, command: str, **arguments: object) -> None:
        self.send(command, **arguments)
        self.wait_for_answer()

    def wait_for(self, event: str) -> dict[str, Any]:
        """The data of the next event of that name."""
        while True:
            while not self._events:
                self._receive()
            if (found := self._events.pop(0))["event"] == event:
                return dict(found.get("data", {}))

    def migrate(self, command: str, stream: Path) -> None:
        self.execute(command, uri=f"file:{stream}")
        while (status := self.wait_for("MIGRATION")["status"]) != "completed":
            if status == "failed":
                raise self.simulator.console.failure("QEMU could not move a snapshot")


@contextmanager
def launched(
    guest: Guest,
    pc: vm.Pc,
    origin: Snapshot | Path,
    out: Path,
    watch: Watch,
    plugin: str,
    status: Callable[[], str],
    pass_fds: Sequence[int] = (),
) -> Iterator[Monitor]:
    """The guest, paused at a snapshot that it will use up, or about to boot in that memory."""
    ram, so_far = (origin, b"") if isinstance(origin, Path) else (origin.ram, origin.console)
    console = Console.begun(out, so_far)
    with ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        options = [*pc.options(guest, console, ram), *SHORT_TURNS, *WITHOUT_RUN_STATE]
        options += WITHOUT_ANNOUNCING
        # With `mux`, the monitor has no thread of its own, which every timer would wake.
        options += ["-chardev", f"socket,id=monitor,fd={theirs.fileno()},mux=on"]
        options += ["-mon", "monitor,mode=control", "-plugin", plugin, "-S"]
        options += ["-incoming", "defer"] * isinstance(origin, Snapshot)
        qemu = vm.start(options, console, watch, status, [theirs.fileno(), *pass_fds])
        monitor = Monitor(stack.enter_context(qemu), ours)
        theirs.close()
        monitor.execute("qmp_capabilities")
        monitor.execute("migrate-set-capabilities", capabilities=CAPABILITIES)
        if isinstance(origin, Snapshot):
            with nameless_file() as stream:
                stream.write_bytes(origin.devices)
                monitor.migrate("migrate-incoming", stream)
        yield monitor
