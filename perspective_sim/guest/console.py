"""Reading a guest's serial console: its reports to the host, and its signs of death."""

import re
from pathlib import Path

from perspective_sim.errors import RunError

FILE_NAME = "console.txt"
TAIL_LINES = 30
REPORT = re.compile(r"^@perspective (\w+) (.*)$", re.MULTILINE)
# Only the kernel can send a carriage return: see workloads/guest/guestctl.c.
PANIC = re.compile(rb"(Kernel panic - not syncing: [^\r\n]*)\r")
# Root prints this once the container is gone, so nothing after the last one is the workload's.
WORKLOAD_ENDED = "\n@perspective workload ended\n"
ROOTS_REPORTS = {"address", "checked", "exit", "found", "life", "slabs", "stat", "vmstat"}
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

    def panic(self) -> str | None:
        found = PANIC.search(_written(self.path))
        return _printable(found[1]) if found else None

    def failure(self, cause: str) -> RunError:
        return RunError(f"{cause}\nThe end of the console ({self.path}):\n{tail(self.text())}")

    def require_success(self) -> None:
        statuses = self.reports("exit")
        if not statuses:
            raise self.failure("the guest stopped before its job had ended")
        if statuses[-1] != ["0"]:
            raise self.failure(f"the guest's job failed with status {' '.join(statuses[-1])}")
