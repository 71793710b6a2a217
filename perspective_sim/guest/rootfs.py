"""Filling a guest's root folder: busybox, our own C programs, and programs from Debian."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import InterpSegment

from isvgen import FolderRoot
from perspective_sim.build import debian, tools
from perspective_sim.errors import BuildError
from perspective_sim.paths import LINUX_PATCHES, WORKLOADS

GUEST_SOURCES = WORKLOADS / "guest"
KERNEL_HEADERS = LINUX_PATCHES / "src/include/uapi"
C_FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-pthread", "-s")
LIBRARY_FOLDERS = ("/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu")


def busybox() -> debian.Packages:
    return debian.without_dependencies("busybox-static")


def static_libc() -> Path:
    """The host's. It is linked into our programs, so its updates change every image."""
    return Path(tools.run("gcc", "-print-file-name=libc.a").strip())


def add_busybox(root: Path) -> None:
    (root / "bin").mkdir(parents=True, exist_ok=True)
    program = shutil.copy(busybox().root / "bin/busybox", root / "bin/busybox")
    for applet in set(tools.run(program, "--list").split()) - {"busybox"}:
        (root / "bin" / applet).symlink_to("busybox")


def _vacate(target: Path) -> Path:
    """Make way for a file. It may take the place of a link to busybox."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    return target


def add_script(source: Path, target: Path) -> None:
    _vacate(target).write_bytes(source.read_bytes().replace(b"\r\n", b"\n"))
    target.chmod(0o755)


def add_compiled(sources: Iterable[Path], target: Path, *, shared: bool = False) -> None:
    linking = ("-shared", "-fPIC") if shared else ("-static",)
    headers = ("-I", GUEST_SOURCES, "-I", KERNEL_HEADERS)
    tools.run("gcc", *C_FLAGS, *linking, *headers, "-o", _vacate(target), *sources)


def _dependencies(packages: Path, program: Path) -> list[str]:
    needed = []
    with program.open("rb") as file:
        for part in ELFFile(file).iter_segments():
            if isinstance(part, InterpSegment):
                needed.append(part.get_interp_name())
            elif isinstance(part, DynamicSegment):
                for tag in part.iter_tags("DT_NEEDED"):
                    library = tag.needed  # type: ignore[attr-defined]
                    places = [f"{folder}/{library}" for folder in LIBRARY_FOLDERS]
                    needed.append(
                        next((p for p in places if FolderRoot(packages).file(p)), places[0])
                    )
    return needed


def add_from_debian(root: Path, packages: Path, name: str) -> None:
    """Copy a program and the libraries that it needs. Each byte costs simulated time to unpack."""
    target = root / os.path.normpath(f"/{name}").lstrip("/")
    if target.is_file() and not target.is_symlink():
        return
    source = FolderRoot(packages).file(name)
    if source is None:
        raise BuildError(f"the workload's Debian packages have no {name}")
    shutil.copy(source, _vacate(target))
    for dependency in _dependencies(packages, source):
        add_from_debian(root, packages, dependency)
