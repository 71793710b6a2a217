"""QEMU 10 or later: the one on PATH, or else Debian's backport, unpacked in the cache."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from perspective_sim.build import debian, tools

PROGRAM = "qemu-system-x86_64"
# Debian 12's own 7.2 does not boot two CPUs with -icount.
OLDEST_MAJOR = 10


@dataclass(frozen=True)
class Qemu:
    command: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)

    @property
    def program(self) -> Path:
        """Two builds of one version may differ, so this is what belongs in a key."""
        return Path(self.command[0])

    def version(self) -> str:
        found = re.search(r"version ([\d.]+)", tools.run(*self.command, "--version", env=self.env))
        return found[1] if found else "0"


def on_path() -> Qemu | None:
    if program := tools.find(PROGRAM):
        qemu = Qemu((program,))
        if int(qemu.version().split(".")[0]) >= OLDEST_MAJOR:
            return qemu
    return None


def get() -> Qemu:
    if qemu := on_path():
        return qemu
    packages = ("qemu-system-x86", "qemu-system-common", "qemu-system-data", "seabios")
    root = debian.backports_for_host(*packages).root
    firmware = ("-L", f"{root}/usr/share/qemu", "-L", f"{root}/usr/share/seabios")
    libraries = f"{root}/usr/lib/x86_64-linux-gnu:{root}/lib/x86_64-linux-gnu"
    return Qemu((f"{root}/usr/bin/{PROGRAM}", *firmware), {"LD_LIBRARY_PATH": libraries})
