"""Whose compiler and apt the builds use: on Debian 12 the host's, and elsewhere a private root's.

The script `debian-root` makes such a root.
"""

import os
import platform
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from perspective_sim.errors import BuildError
from perspective_sim.paths import ROOT, cache_dir

LOCK = ROOT / "debian-root.lock"
# Set beside PATH, so that child processes use the same root.
ROOT_VARIABLE = "PERSPECTIVE_DEBIAN_ROOT"


def is_debian_12() -> bool:
    try:
        system = platform.freedesktop_os_release()
    except OSError:
        return False
    return (system["ID"], system.get("VERSION_ID")) == ("debian", "12")


def downloads() -> Path:
    """Debian's files, each named by its hash."""
    return cache_dir() / "deb"


def make_root(lock: Path = LOCK, kind: str = "host") -> Path:
    """Of the packages in that lock file, among that kind of the cache's entries."""
    command = ["/bin/sh", ROOT / "debian-root", lock, cache_dir(), kind]
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise BuildError("Debian 12's compiler could not be unpacked, for the reason above")
    return Path(done.stdout.rstrip("\n"))


def _variables_for(root: Path) -> dict[str, str]:
    return {ROOT_VARIABLE: str(root), "PATH": f"{root}/tools:{os.environ.get('PATH', os.defpath)}"}


def private_root() -> Path | None:
    """None where the host's tools serve. Else it is made if need be, and put on PATH."""
    if not os.environ.get(ROOT_VARIABLE):
        if is_debian_12():
            return None
        os.environ.update(_variables_for(make_root()))
    return Path(os.environ[ROOT_VARIABLE])


@contextmanager
def using(root: Path) -> Iterator[None]:
    """That root's tools, in place of the usual ones."""
    variables = _variables_for(root)
    before = {name: os.environ.get(name, "") for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.update(before)
