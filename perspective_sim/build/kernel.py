"""The guest kernel. A variant is a list of config fragments on top of the base one."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path

from filelock import FileLock

from isvgen import KernelImage
from perspective_sim.build import kbuild, kernel_config, kernel_source, kernel_tree, tools
from perspective_sim.build.kbuild import MAKE_VARIABLE, OBJTOOL, REPRODUCIBLE, SOURCE_LINES
from perspective_sim.build.kernel_config import FRAGMENTS, unhonoured
from perspective_sim.build.store import Input, cached, digest
from perspective_sim.errors import BuildError, InputError
from perspective_sim.paths import cache_dir

__all__ = [
    "FRAGMENTS",
    "MAKE_VARIABLE",
    "OBJTOOL",
    "REPRODUCIBLE",
    "SOURCE_LINES",
    "Kernel",
    "build",
    "built",
    "inputs_of",
    "require_usable_cache",
    "unhonoured",
]


@dataclass(frozen=True)
class Kernel:
    folder: Path

    @property
    def vmlinux(self) -> Path:
        return self.folder / "vmlinux"

    @property
    def bzimage(self) -> Path:
        return self.folder / "bzImage"

    @property
    def hz(self) -> int | None:
        """Timer ticks a second, if its configuration is beside it."""
        config = self.folder / ".config"
        return (
            int(kernel_config.options(config.read_text())["CONFIG_HZ"]) if config.exists() else None
        )


def _compile(out: Path, fragments: Sequence[str], key: str) -> None:
    source, own = kernel_source.chosen(), kernel_config.own_fragment()
    tree, config = source.working_tree(), kernel_config.combined(source.release, fragments)
    objects = tree / f".build-{digest([*fragments, str(own)] if own else fragments)[:8]}"
    with FileLock(tree / ".in-use.lock"):
        source.refresh(tree)
        kernel_tree.apply(tree, source.release)
        if digest(inputs_of(fragments)) != key:
            raise BuildError("the kernel's sources changed while its build waited: run it again")
        kbuild.compile_in(objects, config)
        for name in ("vmlinux", "arch/x86/boot/bzImage", ".config"):
            shutil.copy(objects / name, out)


def built(build_id: str) -> KernelImage | None:
    """The kernel of that id, if it is in the cache."""
    # An interrupted build's folder ends in .partial.
    for vmlinux in (cache_dir() / "kernel").glob("*[0-9a-f]/vmlinux"):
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


def require_usable_cache() -> None:
    if re.search(r"[\s:]", str(cache_dir())):
        raise InputError(
            f"Linux cannot be built in {cache_dir()}: "
            "set PERSPECTIVE_CACHE to a path with no space or colon"
        )


def build(fragments: Sequence[str] = ()) -> Kernel:
    """From the sources of kernel_source.py, and with the user's own fragment last."""
    require_usable_cache()
    inputs, doing = inputs_of(fragments), "Building the kernel (minutes, the first time)"
    key = digest(inputs)
    return Kernel(cached("kernel", inputs, lambda out: _compile(out, fragments, key), doing))
