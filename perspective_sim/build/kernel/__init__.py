"""Turns a KernelSpec into a kernel."""

import re
import shutil
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path

from filelock import FileLock

from isvgen import KernelImage
from perspective_sim.build import tools
from perspective_sim.build.kernel import configuration, kbuild, series
from perspective_sim.build.kernel.source import source_of
from perspective_sim.build.store import Input, cached, digest
from perspective_sim.config.kernel import KernelSpec
from perspective_sim.errors import BuildError, InputError
from perspective_sim.paths import cache_dir

USUAL = KernelSpec()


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
            int(configuration.options(config.read_text())["CONFIG_HZ"]) if config.exists() else None
        )


def _compile(out: Path, spec: KernelSpec, key: str) -> None:
    source = source_of(spec.linux)
    tree, config = source.working_tree(), configuration.combined(source.release, spec)
    # Kernels that differ only in their sources share their objects.
    variant = repr((spec.fragments, spec.last_fragment, spec.compiler, spec.flags))
    objects = tree / f".build-{digest([variant])[:8]}"
    with FileLock(tree / ".in-use.lock"):
        source.refresh(tree)
        series.of(source.release, spec).apply(tree)
        if digest(inputs_of(spec)) != key:
            raise BuildError("the kernel's sources changed while its build waited: run it again")
        kbuild.compile_in(objects, config, spec.compiler)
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


def inputs_of(spec: KernelSpec) -> list[Input]:
    source = source_of(spec.linux)
    config, changes = configuration.combined(source.release, spec), series.of(source.release, spec)
    recipe = [repr(kbuild.REPRODUCIBLE), *kbuild.variables(config, spec.compiler)]
    return [tools.toolchain(spec.compiler), *recipe, source.fingerprint, config, *changes.inputs()]


def require_usable_cache() -> None:
    if re.search(r"[\s:]", str(cache_dir())):
        raise InputError(
            f"Linux cannot be built in {cache_dir()}: "
            "set PERSPECTIVE_CACHE to a path with no space or colon"
        )


def build(spec: KernelSpec = USUAL) -> Kernel:
    """`kernels.kernel_of` does a spec's profiling step, and then comes here."""
    assert spec.profiling is None
    require_usable_cache()
    inputs, doing = inputs_of(spec), "Building the kernel (minutes, the first time)"
    key = digest(inputs)
    return Kernel(cached("kernel", inputs, lambda out: _compile(out, spec, key), doing))
