"""The other commands that a sweep can run, each into a folder of its own."""

import logging
import subprocess
import sys
from pathlib import Path

import isvgen
from perspective_sim.build import kernel, qemu, tools
from perspective_sim.build.store import digest
from perspective_sim.engines.supervisor import dying_with_us
from perspective_sim.files import write_whole
from perspective_sim.paths import CONFIGS, HW, LINUX_PATCHES, PACKAGE, QEMU_EXT, WORKLOADS

log = logging.getLogger(__name__)

COMMANDS = {
    "cacti": ("cacti",),
    "survey": ("isv", "survey"),
    "slab-study": ("slab-study",),
    "gadget-study": ("gadget-study",),
    "leak-test": ("leak-test", "--engine", "qemu"),
}
SOURCES = (
    *(PACKAGE, Path(isvgen.__file__).parent, CONFIGS / "machines", CONFIGS / "schemes"),
    *(HW, LINUX_PATCHES, QEMU_EXT, WORKLOADS),
)


def run(name: str, out: Path, jobs: int | None) -> bool:
    """Whether it succeeded. It is skipped if these very sources have made its folder."""
    stamp = out.absolute() / name / "sources.sha256"
    sources = digest([*SOURCES, *kernel.inputs_of(), qemu.get().program, tools.toolchain("g++")])
    if stamp.exists() and stamp.read_text() == sources:
        return True
    log.info("Running the study %s", name)
    limit = ["--jobs", str(jobs)] if jobs and name != "cacti" else []
    command = [sys.executable, "-m", "perspective_sim", *COMMANDS[name], *limit]
    command += ["--out", str(stamp.parent)]
    if subprocess.run(dying_with_us(command), stdout=subprocess.DEVNULL).returncode:
        return False
    write_whole(stamp, sources)
    return True
