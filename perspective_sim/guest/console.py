"""Reading a guest's serial console: its reports to the host, and its signs of death."""

import re
from pathlib import Path

from perspective_sim.errors import RunError

TAIL_LINES = 30
REPORT = re.compile(r"^@perspective (\w+) (.*)$", re.MULTILINE)
PANIC = re.compile(r"Kernel panic - not syncing: .*")
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def read_log(path: Path) -> str:
    """What has been written so far, made safe to print."""
    data = path.read_bytes() if path.exists() else b""
    return CONTROL_CHARACTERS.sub("", data.decode(errors="replace"))


def tail(text: str, lines: int = TAIL_LINES) -> str:
    return "\n".join(f"  | {line}" for line in text.splitlines()[-lines:]) or "  (empty)"


class Console:
    def __init__(self, path: Path) -> None:
        self.path = path

    def text(self) -> str:
        return read_log(self.path)

    def reports(self, kind: str) -> list[list[str]]:
        """The words of each line "@perspective KIND ..."."""
        return [rest.split() for found, rest in REPORT.findall(self.text()) if found == kind]

    def panic(self) -> str | None:
        found = PANIC.search(self.text())
        return found[0] if found else None

    def failure(self, cause: str) -> RunError:
        return RunError(f"{cause}\nThe end of the console ({self.path}):\n{tail(self.text())}")

    def require_success(self) -> None:
        statuses = self.reports("exit")
        if not statuses:
            raise self.failure("the guest stopped before its job had ended")
        if statuses[-1] != ["0"]:
            raise self.failure(f"the guest's job failed with status {' '.join(statuses[-1])}")
