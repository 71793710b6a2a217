"""The host programs that the builds need, and how they are run."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from perspective_sim.build import host
from perspective_sim.errors import BuildError
from perspective_sim.paths import ROOT


def needs(group: str) -> dict[str, str]:
    """Programs and files, each with its package. The launcher reads the same file."""
    rows = (line.split() for line in (ROOT / "system-packages.txt").read_text().splitlines())
    return {row[1]: row[2] for row in rows if row[:1] == [group]}


def find(need: str) -> str | None:
    if need.startswith("/"):
        return need if Path(need).exists() else None
    return shutil.which(need)


def missing_packages() -> list[str]:
    if host.private_root():
        return []
    return sorted(package for need, package in needs("build").items() if not find(need))


def install_advice(packages: list[str]) -> str:
    return f"sudo apt-get install {' '.join(packages)}"


def require_all() -> None:
    if missing := missing_packages():
        raise BuildError(f"build tools are missing; run: {install_advice(missing)}")


def run(
    *command: str | Path,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
) -> str:
    """The command's output. If it fails, the error carries the end of what it printed."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            cwd=cwd,
            env={**os.environ, "LC_ALL": "C", **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise BuildError(
            f"cannot run {words[0]}: {error.strerror}; see `perspective doctor`"
        ) from error
    if done.returncode:
        tail = "\n".join((done.stdout + done.stderr).splitlines()[-30:])
        raise BuildError(f"`{shlex.join(words)}` failed with status {done.returncode}:\n{tail}")
    return done.stdout


def cores() -> int:
    return len(os.sched_getaffinity(0))


def compiler_version() -> str:
    require_all()
    return run("gcc", "--version").splitlines()[0]


def toolchain(compiler: str) -> str:
    """The versions of gcc or g++, and of the assembler and the linker that it runs."""
    require_all()
    helpers = [run(compiler, f"-print-prog-name={name}").strip() for name in ("as", "ld")]
    return "\n".join(run(program, "--version").splitlines()[0] for program in [compiler, *helpers])
