"""Running a simulator so that a panic, a hang or a crash ends in an error that names it."""

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from perspective_sim.errors import RunError
from perspective_sim.guest.console import Console, read_log, tail

POLL_SECONDS = 0.5
# A panic goes on to print its backtrace.
PANIC_GRACE_SECONDS = 3
# The line with which a simulator, or our gem5 script, says why it gave up.
LAST_WORDS = ("panic:", "fatal:", "Assertion", "Error:", "qemu-system-x86_64:")


@dataclass(frozen=True)
class Watch:
    """The limit for each simulator process, a way to stop it, and an ear for its progress."""

    time_limit_seconds: float
    cancelled: threading.Event = field(default_factory=threading.Event)
    progress: Callable[[str], None] = lambda _: None


def dying_with_us(command: Sequence[str]) -> list[str]:
    """The command, such that it ends with the thread that starts it, even after `kill -9`."""
    setpriv = shutil.which("setpriv")
    return [setpriv, "--pdeathsig", "KILL", *command] if setpriv else list(command)


def _describe_crash(name: str, status: int, log: Path) -> str:
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with {status}"
    output = read_log(log)
    reasons = [line for line in output.splitlines() if any(word in line for word in LAST_WORDS)]
    if reasons:
        return f"{name} {how}: {reasons[0].strip()}\nIts output is in {log}"
    return f"{name} {how}\nThe end of its output ({log}):\n{tail(output, 10)}"


@dataclass(frozen=True)
class Simulator:
    """A running process. The time limit holds for each wait."""

    name: str
    process: subprocess.Popen[bytes]
    console: Console
    log: Path
    watch: Watch
    status: Callable[[], str]

    def wait_until(self, happens_within: Callable[[float], bool]) -> bool:
        """False if the guest has panicked instead."""
        deadline = time.monotonic() + self.watch.time_limit_seconds
        panicking = False
        while not happens_within(POLL_SECONDS):
            self.watch.progress(self.status())
            if self.watch.cancelled.is_set():
                raise RunError("the run was interrupted")
            if not panicking and self.console.panic():
                panicking, deadline = True, time.monotonic() + PANIC_GRACE_SECONDS
            if time.monotonic() < deadline:
                continue
            if panicking:
                return False
            raise self.console.failure(
                f"the time limit of {self.watch.time_limit_seconds:g} s ran out: "
                "the guest hangs, or needs a longer --time-limit"
            )
        return True

    def _ends_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is not None

    def finish(self) -> None:
        """Return if it exits cleanly and its guest has not panicked. Else raise RunError."""
        self.wait_until(self._ends_within)
        if panic := self.console.panic():
            raise self.console.failure(f"the guest panicked: {panic}")
        if status := self.process.returncode:
            raise self.console.failure(_describe_crash(self.name, status, self.log))


@contextmanager
def started(
    name: str,
    command: Sequence[str],
    console: Console,
    log: Path,
    watch: Watch,
    *,
    env: Mapping[str, str] | None = None,
    status: Callable[[], str] = lambda: "running",
    pass_fds: Sequence[int] = (),
) -> Iterator[Simulator]:
    """The process does not outlive the block."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            dying_with_us(command),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env={**os.environ, **(env or {})},
            pass_fds=pass_fds,
        )
    try:
        yield Simulator(name, process, console, log, watch, status)
    finally:
        process.kill()
        process.wait()
