"""The guest's images: one initramfs that every run boots, and a root archive for each workload."""

import os
import shutil
from pathlib import Path

from perspective_sim.build import debian, rootfs, tools
from perspective_sim.build.rootfs import GUEST_SOURCES
from perspective_sim.build.store import Input, cached
from perspective_sim.config.workload import ImageWorkload, Workload
from perspective_sim.errors import InputError


def _common_inputs() -> list[Input]:
    recipes = [Path(__file__), Path(rootfs.__file__)]
    toolchain: list[Input] = [tools.compiler_version(), rootfs.static_libc()]
    return [*toolchain, rootfs.busybox().versions, GUEST_SOURCES, *recipes]


def _normalise(root: Path) -> list[str]:
    """Remove what would make two builds differ, and list the contents."""
    paths = sorted(root.rglob("*"))
    for path in paths:
        if not path.is_symlink():
            path.chmod(0o755)
        os.utime(path, (0, 0), follow_symlinks=False)
    return [str(path.relative_to(root)) for path in paths]


def _make_initramfs(out: Path) -> None:
    root = out / "root"
    rootfs.add_busybox(root)
    for folder in ("dev", "job", "mnt", "proc", "sys"):
        (root / folder).mkdir()
    rootfs.add_script(GUEST_SOURCES / "init", root / "init")
    for source in GUEST_SOURCES.glob("*.c"):
        rootfs.add_compiled([source], root / "bin" / source.stem)
    # Not compressed: inflating it would take longer than the rest of the boot.
    cpio = ("cpio", "--create", "--format=newc", "--owner=+0:+0", "--reproducible")
    tools.run(*cpio, "-O", out / "initramfs.cpio", cwd=root, stdin="\n".join(_normalise(root)))
    shutil.rmtree(root)


def initramfs() -> Path:
    entry = cached("initramfs", _common_inputs(), _make_initramfs, "Building the guest image")
    return entry / "initramfs.cpio"


def _matching(workload: Workload, patterns: list[str]) -> list[Path]:
    found = []
    for pattern in patterns:
        relative = pattern and not Path(pattern).is_absolute()
        paths = sorted(workload.folder.glob(pattern)) if relative else []
        if not paths:
            raise InputError(f"{workload.folder} has no file {pattern}")
        found += paths
    return found


def _make_root_archive(out: Path, workload: Workload, packages: debian.Packages | None) -> None:
    root = out / "root"
    rootfs.add_busybox(root)
    if packages:
        for program in workload.debian.programs:
            rootfs.add_from_debian(root, packages.root, program)
    for name, sources in workload.programs.items():
        rootfs.add_compiled(_matching(workload, sources), root / "bin" / name)
    for name, sources in workload.libraries.items():
        rootfs.add_compiled(_matching(workload, sources), root / "lib" / name, shared=True)
    for script in _matching(workload, workload.scripts):
        rootfs.add_script(script, root / "bin" / script.name)
    tar = ("tar", "--create", "--owner=0", "--group=0", "--numeric-owner", "--no-recursion")
    listing = ("--verbatim-files-from", "--files-from=-")
    tools.run(*tar, "-f", out / "root.tar", *listing, cwd=root, stdin="\n".join(_normalise(root)))
    shutil.rmtree(root)


def root_archive(workload: Workload) -> Path:
    """The container's root file system, as a tar file."""
    if isinstance(workload, ImageWorkload):
        return workload.archive
    packages = debian.for_guest(*workload.debian.packages) if workload.debian.packages else None
    contents = workload.model_dump_json(include={"programs", "libraries", "scripts", "debian"})
    patterns = [p for group in (workload.programs | workload.libraries).values() for p in group]
    files = [
        *_matching(workload, patterns + workload.scripts),
        *sorted(workload.folder.glob("*.h")),
        rootfs.KERNEL_HEADERS,
    ]
    entry = cached(
        "rootfs",
        [*_common_inputs(), contents, *files, packages.versions if packages else ""],
        lambda out: _make_root_archive(out, workload, packages),
        f"Building the container image of {workload.name}",
    )
    return entry / "root.tar"
