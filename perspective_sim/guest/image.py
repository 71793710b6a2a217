"""The guest's images: one initramfs that every run boots, and a root archive for each workload."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from perspective_sim.build import debian, tools
from perspective_sim.build.store import Input, cached
from perspective_sim.config.workload import ImageWorkload, Workload
from perspective_sim.errors import InputError
from perspective_sim.guest import guest_objects, rootfs
from perspective_sim.guest.rootfs import GUEST_SOURCES


def _common_inputs() -> list[Input]:
    recipes = [Path(__file__), Path(rootfs.__file__)]
    return [tools.toolchain("gcc"), rootfs.static_libc(), rootfs.busybox().versions, *recipes]


def _inputs_of(made_of: dict[str, list[Path]]) -> list[Input]:
    names = {name: [path.name for path in paths] for name, paths in made_of.items()}
    return [repr(names), *(path for paths in made_of.values() for path in paths)]


def _normalise(root: Path) -> list[str]:
    """Remove what would make two builds differ, and list the contents."""
    paths = sorted(root.rglob("*"))
    for path in paths:
        if not path.is_symlink():
            path.chmod(0o755)
        os.utime(path, (0, 0), follow_symlinks=False)
    return [str(path.relative_to(root)) for path in paths]


def _make_initramfs(out: Path, programs: dict[str, list[Path]]) -> None:
    root = out / "root"
    rootfs.add_busybox(root)
    for folder in ("dev", "job", "mnt", "proc", "sys"):
        (root / folder).mkdir()
    rootfs.add_script(GUEST_SOURCES / "init", root / "init")
    for name, objects in programs.items():
        rootfs.add_compiled(objects, root / "bin" / name)
    # Not compressed: inflating it would take longer than the rest of the boot.
    cpio = ("cpio", "--create", "--format=newc", "--owner=+0:+0", "--reproducible")
    tools.run(*cpio, "-O", out / "initramfs.cpio", cwd=root, stdin="\n".join(_normalise(root)))
    shutil.rmtree(root)


def initramfs() -> Path:
    sources = sorted(GUEST_SOURCES.glob("*.c"))
    objects = guest_objects.of_sources(sources)
    programs = {source.stem: [each] for source, each in zip(sources, objects, strict=True)}
    entry = cached(
        "initramfs",
        [*_common_inputs(), GUEST_SOURCES / "init", *_inputs_of(programs)],
        lambda out: _make_initramfs(out, programs),
        "Building the guest image",
    )
    return entry / "initramfs.cpio"


def _matching(workload: Workload, patterns: list[str]) -> list[Path]:
    found = []
    for pattern in patterns:
        relative = pattern and not Path(pattern).is_absolute()
        paths = sorted(filter(Path.is_file, workload.folder.glob(pattern))) if relative else []
        if not paths:
            raise InputError(f"{workload.folder} has no file {pattern}")
        found += paths
    return found


@dataclass(frozen=True)
class Contents:
    """A container's files beside busybox. Its own go by name, with the files they are made of."""

    programs: dict[str, list[Path]]
    libraries: dict[str, list[Path]]
    scripts: dict[str, list[Path]]
    packages: debian.Packages | None
    packaged_programs: list[str]

    def inputs(self) -> list[Input]:
        own = [*_inputs_of(self.programs), *_inputs_of(self.libraries), *_inputs_of(self.scripts)]
        return [*own, self.packages.versions if self.packages else "", repr(self.packaged_programs)]


def _contents(workload: Workload) -> Contents:
    def compiled(sources: dict[str, list[str]], *, shared: bool) -> dict[str, list[Path]]:
        return {
            name: guest_objects.of_sources(_matching(workload, patterns), shared=shared)
            for name, patterns in sources.items()
        }

    return Contents(
        programs=compiled(workload.programs, shared=False),
        libraries=compiled(workload.libraries, shared=True),
        scripts={script.name: [script] for script in _matching(workload, workload.scripts)},
        packages=debian.for_guest(*workload.debian.packages) if workload.debian.packages else None,
        packaged_programs=workload.debian.programs,
    )


def _make_root_archive(out: Path, contents: Contents) -> None:
    root = out / "root"
    rootfs.add_busybox(root)
    if contents.packages:
        for program in contents.packaged_programs:
            rootfs.add_from_debian(root, contents.packages.root, program)
    for name, objects in contents.programs.items():
        rootfs.add_compiled(objects, root / "bin" / name)
    for name, objects in contents.libraries.items():
        rootfs.add_compiled(objects, root / "lib" / name, shared=True)
    for name, [script] in contents.scripts.items():
        rootfs.add_script(script, root / "bin" / name)
    tar = ("tar", "--create", "--owner=0", "--group=0", "--numeric-owner", "--no-recursion")
    listing = ("--verbatim-files-from", "--files-from=-")
    tools.run(*tar, "-f", out / "root.tar", *listing, cwd=root, stdin="\n".join(_normalise(root)))
    shutil.rmtree(root)


def root_archive(workload: Workload) -> Path:
    """The container's root file system, as a tar file."""
    contents = _contents(workload)
    entry = cached(
        "rootfs",
        [*_common_inputs(), *contents.inputs()],
        lambda out: _make_root_archive(out, contents),
        f"Building the container image of {workload.name}",
    )
    return entry / "root.tar"


def identity(workload: Workload) -> Input:
    """All that decides what is in its containers."""
    if isinstance(workload, ImageWorkload):
        return repr((workload.containers, workload.ready))
    return root_archive(workload)
