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
from perspective_sim.build import kernel_tree, tools
from perspective_sim.build.store import cached, digest, files_below
from perspective_sim.errors import BuildError, InputError
from perspective_sim.paths import LINUX_PATCHES, cache_dir

FRAGMENTS = LINUX_PATCHES / "config"
MAKE_VARIABLE = re.compile(r"^# make: (\w[\w.-]*=.*)$", re.MULTILINE)  # in a fragment
OBJTOOL = Path("tools/objtool/objtool")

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


def _options(config: str) -> dict[str, str]:
    off = re.findall(r"^# (CONFIG_\w+) is not set", config, re.MULTILINE)
    return dict.fromkeys(off, "n") | dict(re.findall(r"^(CONFIG_\w+)=(.*)", config, re.MULTILINE))


def unhonoured(wanted: str, actual: str) -> list[str]:
    """The options that Kconfig dropped or overrode, which it does without a word."""
    got = _options(actual)
    return [f"{k}={v}" for k, v in _options(wanted).items() if got.get(k, "n") != v]


def _compile(out: Path, fragments: Sequence[str], config: str) -> None:
    tree = kernel_tree.unpacked()
    objects, base = (tree / f".build-{digest(names)[:8]}" for names in (fragments, ()))

    def make(*targets: str) -> None:
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        settings = (f"O={objects}", *SOURCE_LINES, *MAKE_VARIABLE.findall(config))
        tools.run("make", "-s", jobs, *settings, *targets, cwd=tree, env=REPRODUCIBLE)

    with FileLock(tree / ".in-use.lock"):
        kernel_tree.apply(tree)
        if seeded := (base / OBJTOOL).exists() and not objects.exists():
            # Most variants differ in a few files, and `make` finds out which.
            draft = objects.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            shutil.copytree(base, draft, symlinks=True).rename(objects)
        objects.mkdir(exist_ok=True)
        (objects / "wanted.config").write_text(config)
        make("KCONFIG_ALLCONFIG=wanted.config", "alldefconfig")
        if dropped := unhonoured(config, (objects / ".config").read_text()):
            raise BuildError(f"Kconfig did not honour {', '.join(dropped)}")
        if seeded:
            # objtool is remade in each new folder, and being newer it would outdate every object.
            make(str(OBJTOOL.parent))
            made = (base / OBJTOOL).stat().st_mtime_ns
            for path in files_below(objects / OBJTOOL.parent):
                os.utime(path, ns=(made, made))
        make("bzImage")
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


def build(fragments: Sequence[str] = ()) -> Kernel:
    paths = [FRAGMENTS / f"{name}.config" for name in ("base", *fragments)]
    if absent := [path for path in paths if not path.is_file()]:
        raise InputError(f"there is no kernel config fragment {absent[0]}")
    config = "\n".join(path.read_text() for path in paths)
    inputs = [tools.compiler_version(), kernel_tree.source().versions, config]
    inputs += [repr(REPRODUCIBLE), *SOURCE_LINES]
    return Kernel(
        cached(
            "kernel",
            [*inputs, kernel_tree.PATCHES, kernel_tree.NEW_FILES, kernel_tree.ABI_HEADER],
            lambda out: _compile(out, fragments, config),
            "Building the kernel (minutes, the first time)",
        )
    )
