"""The user's gem5: finding it, and checking that it has this version of gem5-ext/."""

import os
import runpy
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from perspective_sim.build.store import file_hash
from perspective_sim.errors import InputError
from perspective_sim.paths import CONFIGS, GEM5_EXT, ROOT

SCRIPTS = CONFIGS / "gem5"
IDENTIFY_SECONDS = 60
# gem5 would otherwise leave bytecode beside its scripts.
ENVIRONMENT = {"PYTHONDONTWRITEBYTECODE": "1"}


class Identity(BaseModel):
    version: str
    fingerprint: str | None
    x86: bool
    mesi_two_level: bool


@dataclass(frozen=True)
class Gem5Binary:
    path: Path
    identity: Identity

    @cached_property
    def hash(self) -> str:
        return file_hash(self.path)


def source_fingerprint() -> str:
    return str(runpy.run_path(str(GEM5_EXT / "fingerprint.py"))["fingerprint"](ROOT))


def _identify(path: Path) -> Identity:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            output = subprocess.run(
                [path, f"--outdir={scratch}", SCRIPTS / "identify.py"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=IDENTIFY_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(f"cannot run {path}: {error}") from error
    for line in output.stdout.splitlines():
        if line.startswith("@identity "):
            return Identity.model_validate_json(line.removeprefix("@identity "))
    said = "".join(output.stderr.strip().splitlines()[-1:])
    raise InputError(f"{path} is not a working gem5 binary" + (f": {said}" if said else ""))


def find(name: str | None = None) -> Gem5Binary:
    """The binary at `name`, or at $GEM5. Raises InputError unless it is fit to use."""
    name = name or os.environ.get("GEM5")
    if not name:
        raise InputError(
            "no gem5 binary is named: pass --gem5 or set $GEM5. "
            f"It must be an X86 build that has {GEM5_EXT} among its EXTRAS"
        )
    if (found := shutil.which(name)) is None:
        raise InputError(f"the gem5 binary {name} does not exist, or is not executable")
    path = Path(found).absolute()
    identity = _identify(path)
    if not identity.x86:
        raise InputError(f"{path} was built without the X86 ISA")
    if identity.fingerprint is None:
        raise InputError(
            f"{path} was built without Perspective's extension: "
            f"rebuild it with {GEM5_EXT} among its EXTRAS"
        )
    if identity.fingerprint != (current := source_fingerprint()):
        raise InputError(
            f"{path} has a stale Perspective extension ({identity.fingerprint}; "
            f"gem5-ext/ and hw/ are now {current}): rebuild it"
        )
    return Gem5Binary(path, identity)
