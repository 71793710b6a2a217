"""Reading a guest's serial console: its reports to the host, and its signs of death."""

import re
import signal
from pathlib import Path

from perspective_sim.errors import RunError

FILE_NAME = "console.txt"
TAIL_LINES = 30
REPORT = re.compile(r"^@perspective (\w+) (.*)$", re.MULTILINE)
# Only the kernel can send a carriage return: see workloads/guest/guestctl.c.
PANIC = re.compile(rb"(Kernel panic - not syncing: [^\r\n]*)\r")
# Root prints this once the container is gone, so nothing after the last one is the workload's.
WORKLOAD_ENDED = "\n@perspective workload ended\n"
ROOTS_REPORTS = {"address", "checked", "exit", "failed", "found", "life", "slabs", "stat", "vmstat"}
OUTPUT_PREFIX = "> "  # of each line of a container's that root passes on
SIGNALLED = 128  # plus the signal, in a shell's status
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _written(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _printable(data: bytes) -> str:
    return CONTROL_CHARACTERS.sub("", data.decode(errors="replace"))


def read_log(path: Path) -> str:
    """What has been written so far, made safe to print."""
    return _printable(_written(path))


def tail(text: str, lines: int = TAIL_LINES) -> str:
    return "\n".join(f"  | {line}" for line in text.splitlines()[-lines:]) or "  (empty)"


def _ending(name: str, status: int) -> str:
    """That of a container which ended the job."""
    neighbour = name.replace("-client", "'s client").replace("-", " ")
    who = {"workload": "the container", "client": "the client"}.get(name, neighbour)
    if status == 0:
        return f"{who} ended before its client had. A server must stay in the foreground"
    if status - SIGNALLED in signal.valid_signals():
        return f"{who} was killed: {signal.strsignal(status - SIGNALLED)}"
    return f"{who} ended with status {status}"


class Console:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def begun(cls, folder: Path, so_far: bytes = b"") -> "Console":
        """That of a run whose logs go to this folder."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / FILE_NAME).write_bytes(so_far)
        return cls(folder / FILE_NAME)

    def text(self) -> str:
        return read_log(self.path)

    def reports(self, kind: str) -> list[list[str]]:
        """The words of each line "@perspective KIND ...". A workload cannot speak for root."""
        text = self.text()
        if kind in ROOTS_REPORTS:
            text = text.rpartition(WORKLOAD_ENDED)[2]
        return [rest.split() for found, rest in REPORT.findall(text) if found == kind]

    def output(self) -> str:
        """What the timed command of an image printed in its last run."""
        lines = self.text().rpartition(WORKLOAD_ENDED)[2].split("\n")
        passed_on = (line for line in lines if line.startswith(OUTPUT_PREFIX))
        return "".join(line.removeprefix(OUTPUT_PREFIX) + "\n" for line in passed_on)

    def panic(self) -> str | None:
        found = PANIC.search(_written(self.path))
        return _printable(found[1]) if found else None

    def failure(self, cause: str) -> RunError:
        text = re.sub(r"(?m)^@perspective address .*\n", "", self.text())
        return RunError(f"{cause}\nThe end of the console ({self.path}):\n{tail(text)}")

    def require_success(self) -> None:
        statuses = self.reports("exit")
        if not statuses:
            raise self.failure("the guest stopped before its job had ended")
        if statuses[-1] != ["0"]:
            for name, status in self.reports("failed"):
                raise self.failure(_ending(name, int(status)))
            raise self.failure(f"the guest's job failed with status {' '.join(statuses[-1])}")
