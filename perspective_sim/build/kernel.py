"""The guest kernel. A variant is a list of config fragments on top of the base one."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path

from filelock import FileLock

from isvgen import KernelImage
from perspective_sim.build import kernel_config, kernel_source, kernel_tree, tools
from perspective_sim.build.kernel_config import FRAGMENTS, unhonoured
from perspective_sim.build.store import Input, cached, digest, files_below
from perspective_sim.errors import BuildError
from perspective_sim.paths import cache_dir

__all__ = ["FRAGMENTS", "Kernel", "build", "built", "inputs_of", "unhonoured"]

MAKE_VARIABLE = re.compile(r"^# make: (\w[\w.-]*=.*)$", re.MULTILINE)  # in a fragment
OBJTOOL = Path("tools/objtool/objtool")
WANTED, UNFINISHED = "wanted.config", ".unfinished"  # in a build's folder
CHANGES_EVERY_OBJECT = ("CONFIG_PERSPECTIVE_TUNING", "CONFIG_KASAN")

# The same sources and compiler give the same build id, so ISV files carry over.
REPRODUCIBLE = {
    "KBUILD_BUILD_HOST": "perspective",
    "KBUILD_BUILD_TIMESTAMP": "Mon Jan  1 00:00:00 UTC 2024",
    "KBUILD_BUILD_USER": "build",
    "KBUILD_BUILD_VERSION": "1",
}
# Source lines and inline frames, but no types; no code changes. $PWD hides the folder's name.
SOURCE_LINES = ("KCFLAGS=-g1", "KAFLAGS=-g1", "CC=env PWD=/proc/self/cwd gcc")


@dataclass(frozen=True)
class Kernel:
    folder: Path

    @property
    def vmlinux(self) -> Path:
        return self.folder / "vmlinux"

    @property
    def bzimage(self) -> Path:
        return self.folder / "bzImage"


def _nearest_build(tree: Path, config: str) -> Path | None:
    """The finished build whose configuration is most like this one."""

    def distance(objects: Path) -> tuple[bool, int]:
        other = (objects / WANTED).read_text()
        differing = set(kernel_config.options(config).items()) ^ set(
            kernel_config.options(other).items()
        )
        return any(name in CHANGES_EVERY_OBJECT for name, _ in differing), len(differing)

    builds = (path.parent for path in sorted(tree.glob(f".build-????????/{WANTED}")))
    finished = [b for b in builds if (b / OBJTOOL).exists() and not (b / UNFINISHED).exists()]
    return min(finished, key=distance, default=None)


def _drop_half_written(objects: Path) -> None:
    """`make` would trust an output that was cut short. Kbuild notes each one that it finishes."""
    for note in objects.rglob(".*.cmd"):
        output = note.with_name(note.name[1:].removesuffix(".cmd"))
        if output.is_file() and output.stat().st_mtime_ns > note.stat().st_mtime_ns:
            output.unlink()


def _compile(out: Path, fragments: Sequence[str]) -> None:
    source, own = kernel_source.chosen(), kernel_config.own_fragment()
    tree, config = source.working_tree(), kernel_config.combined(source.release, fragments)
    objects = tree / f".build-{digest([*fragments, str(own)] if own else fragments)[:8]}"

    def make(*targets: str) -> None:
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        settings = (f"O={objects}", *SOURCE_LINES, *MAKE_VARIABLE.findall(config))
        tools.run("make", "-s", jobs, *settings, *targets, cwd=tree, env=REPRODUCIBLE)

    with FileLock(tree / ".in-use.lock"):
        source.refresh(tree)
        kernel_tree.apply(tree, source.release)
        if seed := None if objects.exists() else _nearest_build(tree, config):
            # Most variants differ in a few files, and `make` finds out which.
            draft = objects.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            shutil.copytree(seed, draft, symlinks=True).rename(objects)
        objects.mkdir(exist_ok=True)
        if (objects / UNFINISHED).exists():
            _drop_half_written(objects)
        (objects / UNFINISHED).touch()
        (objects / WANTED).write_text(config)
        make(f"KCONFIG_ALLCONFIG={WANTED}", "alldefconfig")
        if dropped := unhonoured(config, (objects / ".config").read_text()):
            raise BuildError(f"Kconfig did not honour {', '.join(dropped)}")
        if seed:
            # objtool is remade in each new folder, and being newer it would outdate every object.
            make(str(OBJTOOL.parent))
            made = (seed / OBJTOOL).stat().st_mtime_ns
            for path in files_below(objects / OBJTOOL.parent):
                os.utime(path, ns=(made, made))
        make("bzImage")
        (objects / UNFINISHED).unlink()
        for name in ("vmlinux", "arch/x86/boot/bzImage", ".config"):
            shutil.copy(objects / name, out)


def built(build_id: str) -> KernelImage | None:
    """The kernel of that id, if it is in the cache."""
    for vmlinux in (cache_dir() / "kernel").glob("*/vmlinux"):
        # Far faster than parsing each one.
        with vmlinux.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
            has_id = content.find(b"GNU\0" + bytes.fromhex(build_id)) >= 0
        if has_id and (image := KernelImage(vmlinux)).build_id == build_id:
            return image
    return None


def inputs_of(fragments: Sequence[str] = ()) -> list[Input]:
    source = kernel_source.chosen()
    config = kernel_config.combined(source.release, fragments)
    patches, new_files = kernel_tree.parts_for(source.release)
    recipe = (tools.compiler_version(), repr(REPRODUCIBLE), *SOURCE_LINES)
    return [*recipe, source.fingerprint, config, patches, *new_files, kernel_tree.ABI_HEADER]


def build(fragments: Sequence[str] = ()) -> Kernel:
    """From the sources of kernel_source.py, and with the user's own fragment last."""
    doing = "Building the kernel (minutes, the first time)"
    return Kernel(
        cached("kernel", inputs_of(fragments), lambda out: _compile(out, fragments), doing)
    )
