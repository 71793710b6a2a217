"""QEMU: the one on PATH if our plugin loads in it, or else Debian's, unpacked in the cache."""

import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from perspective_sim.build import debian, plugin, tools
from perspective_sim.errors import BuildError

PROGRAM = "qemu-system-x86_64"
# Debian 12's own 7.2 does not boot two CPUs with -icount.
OLDEST_MAJOR = 10
REQUESTS = debian.backports_for_host(
    *("qemu-system-x86", "qemu-system-common", "qemu-system-data", "seabios"),
    runtime=("libstdc++6",),  # for our plugins
)
# What the plugin says when it has started, and finds that it was given no task.
PLUGIN_STARTED = "Error: the timing model:"
PROBE_SECONDS = 60


@dataclass(frozen=True)
class Qemu:
    program: Path  # two builds of one version may differ, so this is what belongs in a key
    command: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)

    def version(self) -> str:
        found = re.search(r"version ([\d.]+)", tools.run(*self.command, "--version", env=self.env))
        return found[1] if found else "0"

    def objection(self) -> str | None:
        """Why it cannot be used. This builds the plugin, and has QEMU load it."""
        try:
            version = self.version()
        except BuildError as error:
            return str(error)
        if int(version.split(".")[0]) < OLDEST_MAJOR:
            return f"it is version {version}, and {OLDEST_MAJOR} is needed"
        library = str(plugin.build()).replace(",", ",,")
        bare = ("-machine", "none", "-nodefaults", "-no-user-config", "-display", "none")
        try:
            said = subprocess.run(
                [*self.command, *bare, "-plugin", f"file={library}"],
                env={**os.environ, **self.env},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=PROBE_SECONDS,
            ).stderr
        except subprocess.TimeoutExpired:
            return f"version {version} hangs when it is given our plugin"
        if PLUGIN_STARTED in said:
            return None
        return f"version {version} does not load our plugin: {said.strip().rpartition(': ')[2]}"


def _at(program: str) -> Qemu:
    return Qemu(Path(program), (program,))


def on_path() -> Qemu | None:
    program = tools.find(PROGRAM)
    return _at(program) if program else None


@cache
def _serves(program: Path) -> bool:
    return _at(str(program)).objection() is None


def packages() -> debian.Packages | None:
    """None if the one on PATH is used."""
    own = None if debian.is_pinned(*REQUESTS) else on_path()
    return None if own and _serves(own.program) else debian.fetch(*REQUESTS)


def unpacked(root: Path) -> Qemu:
    program = root / "usr/bin" / PROGRAM
    firmware = ("-L", f"{root}/usr/share/qemu", "-L", f"{root}/usr/share/seabios")
    words, environment = debian.starting(root, program)
    return Qemu(program, (*words, *firmware), environment)


def get() -> Qemu:
    debians = packages()
    return unpacked(debians.root) if debians else _at(str(tools.find(PROGRAM)))
