"""Turns a KernelSpec into a kernel."""

import re
import shutil
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path

from filelock import FileLock

from isvgen import KernelImage, ModuleIdentity
from perspective_sim.build import llvm, tools
from perspective_sim.build.kernel import configuration, distribution, kbuild, series
from perspective_sim.build.kernel.source import source_of
from perspective_sim.build.store import Input, cached, digest
from perspective_sim.config.kernel import LLVM, KernelSpec
from perspective_sim.errors import BuildError, InputError
from perspective_sim.paths import cache_dir

USUAL = KernelSpec()
# Only a kernel with this option compiles these, so an edit to them outdates no other.
TEST_OPTION = "CONFIG_PERSPECTIVE_TEST"
TEST_SOURCES = ("mm/perspective/test/", "include/uapi/linux/perspective_test.h")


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


def _passes_for_make(spec: KernelSpec, key: str) -> str:
    """As lines of a fragment. `make` cannot know what a pass reads, so a new key links again."""
    settings = {"PASSES": ",".join(spec.passes), "PLUGIN": llvm.plugin(spec.plugin), "KEY": key}
    return "".join(f"\n# make: LTO_{name}={value}" for name, value in settings.items()) + "\n"


def _compile(out: Path, spec: KernelSpec, key: str, modules: Sequence[str] = ()) -> None:
    """Fill `out` with the kernel, or else with those modules."""
    source = source_of(spec.linux)
    tree, config = source.working_tree(), configuration.combined(source.release, spec)
    config += _passes_for_make(spec, key) if spec.passes else ""
    # Kernels that differ only in their sources or their passes share their objects.
    fragments = configuration.fragments_of(spec)
    variant = repr((fragments, spec.last_fragment, spec.compiler, spec.flags))
    objects = tree / f".build-{digest([variant])[:8]}"
    with FileLock(tree / ".in-use.lock"):
        source.refresh(tree)
        series.of(source.release, spec).apply(tree)
        if digest(inputs_of(spec)) != key:
            raise BuildError("the kernel's sources changed while its build waited: run it again")
        kbuild.compile_in(objects, config, spec.compiler, configuration.defaults(spec), modules)
        loadable = [path for path in modules if not kbuild.is_built_in(objects, path)]
        for name in loadable if modules else ("vmlinux", "arch/x86/boot/bzImage", ".config"):
            shutil.copy(objects / name, out)


def _has_id(path: Path, build_id: str) -> bool:
    """Far faster than parsing it."""
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        return content.find(b"GNU\0" + bytes.fromhex(build_id)) >= 0


def _built_modules(wanted: Iterable[ModuleIdentity]) -> list[Path]:
    ids = {module.name: module.build_id for module in wanted}
    files = (cache_dir() / "kernel-modules").glob("*[0-9a-f]/*.ko")
    named = ((path, ids.get(path.stem.replace("-", "_"))) for path in files)
    return [path for path, build_id in named if build_id and _has_id(path, build_id)]


def built(build_id: str, modules: Iterable[ModuleIdentity] = ()) -> KernelImage | None:
    """The kernel of that id, if it is in the cache, with as many of those modules as are."""
    # An interrupted build's folder ends in .partial.
    for vmlinux in (cache_dir() / "kernel").glob("*[0-9a-f]/vmlinux"):
        if _has_id(vmlinux, build_id):
            image = KernelImage(vmlinux, _built_modules(modules))
            if image.build_id == build_id:
                return image
    return None


def inputs_of(spec: KernelSpec) -> list[Input]:
    source = source_of(spec.linux)
    config, changes = configuration.combined(source.release, spec), series.of(source.release, spec)
    recipe = [repr(kbuild.REPRODUCIBLE), *kbuild.variables(config, spec.compiler)]
    recipe += filter(None, [configuration.defaults(spec)])
    if configuration.options(config).get(TEST_OPTION) != "y":
        changes = changes.without(TEST_SOURCES)
    compiler = llvm.packages().versions if spec.compiler == LLVM else tools.toolchain(spec.compiler)
    passes: list[Input] = [*spec.passes, llvm.PLUGIN, *spec.plugin] if spec.passes else []
    return [compiler, *recipe, source.fingerprint, config, *changes.inputs(), *passes]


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


def build_modules(spec: KernelSpec, names: Collection[str]) -> list[Path]:
    """Those modules of the spec's kernel and all that they need, in an order that loads. One that
    is built in has no file."""
    if not names:
        return []
    if not spec.is_debians:
        raise InputError("only the kernel of --kernel-config debian has modules to build")
    paths = distribution.modules_for(names)
    build(spec)
    key = digest(inputs_of(spec))
    doing = f"Building the modules {', '.join(sorted(names))}"
    folder = cached("kernel-modules", [key, *paths], lambda o: _compile(o, spec, key, paths), doing)
    return [file for path in paths if (file := folder / Path(path).name).exists()]
