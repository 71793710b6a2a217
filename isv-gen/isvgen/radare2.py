"""radare2's search for system call instructions, with the number that it emulates for each."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from isvgen.errors import IsvError

PROGRAM = "radare2"
TIME_LIMIT_SECONDS = 600
# No start-up files or plugins of the user's, and no second look at what we have parsed.
OPTIONS = ("-NN", "-q", "-e", "scr.color=0", "-e", "bin.strings=false", "-e", "search.in=io.maps.x")


@dataclass(frozen=True)
class Radare2:
    command: tuple[str, ...] = (PROGRAM,)
    env: Mapping[str, str] = field(default_factory=dict)

    def syscall_sites(self, binary: Path) -> dict[int, int]:
        """A number by address. Some sites are missing, and some lie inside other instructions."""
        try:
            with binary.open("rb") as file:
                # By descriptor, since radare2 reads commands and protocols into a file's name.
                done = subprocess.run(
                    [*self.command, *OPTIONS, "-c", "/asj", f"/proc/self/fd/{file.fileno()}"],
                    pass_fds=[file.fileno()],
                    env={**os.environ, **self.env},
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=TIME_LIMIT_SECONDS,
                    check=True,
                )
            hits = json.loads(done.stdout)["results"]
            return {hit["addr"]: hit["sysnum"] for hit in hits if "sysnum" in hit}
        except (OSError, subprocess.SubprocessError, ValueError, KeyError, TypeError) as error:
            raise IsvError(f"radare2 could not search {binary}: {error}") from error
