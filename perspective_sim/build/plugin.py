"""The QEMU plugin: qemu-ext/ and hw/, with headers and Zydis from Debian, and Unicorn."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from perspective_sim.build import debian, tools
from perspective_sim.build.compiled import cached_build, prerequisites
from perspective_sim.build.store import Input, cached, files_below
from perspective_sim.paths import HW, QEMU_EXT, ROOT

LIBRARIES = (
    "libglib2.0-dev",
    "libzycore-dev",
    "libzycore1.4",
    "libzydis-dev",
    "libzydis4.0",
    "nlohmann-json3-dev",
)
MULTIARCH = "usr/lib/x86_64-linux-gnu"
FLAGS = ("-std=c++17", "-O3", "-flto", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra")


@dataclass(frozen=True)
class Dependencies:
    include_folders: tuple[Path, ...]
    library_folder: Path
    unicorn: Path  # an object file
    versions: str

    @property
    def compile_flags(self) -> list[str]:
        return [f"-isystem{folder}" for folder in self.include_folders]

    @property
    def link_flags(self) -> list[str]:
        # An RPATH, unlike a RUNPATH, also finds what Zydis itself needs.
        rpath = f"-Wl,--disable-new-dtags,-rpath,{self.library_folder}"
        return [f"-L{self.library_folder}", rpath, "-lZydis", str(self.unicorn), "-pthread"]


def _sealed(unicorn: Path) -> Path:
    """Unicorn is a fork of QEMU with a glib of its own, so all but its interface must be hidden."""

    def seal(out: Path) -> None:
        whole = out / "unicorn.o"
        tools.run("ld", "--relocatable", "-d", "--undefined=uc_open", unicorn, "-o", whole)
        tools.run("objcopy", "--wildcard", "--keep-global-symbol=uc_*", whole)

    inputs = [tools.toolchain("g++"), metadata.version("unicorn")]
    return cached("unicorn", inputs, seal, "") / "unicorn.o"


def dependencies() -> Dependencies:
    libraries, source = debian.without_dependencies(*LIBRARIES), debian.backport_source("qemu")

    def extract(out: Path) -> None:
        # qemu-plugin.h is in no binary package.
        member = ("--wildcards", "--strip-components=3", "*/include/qemu/qemu-plugin.h")
        tools.run("tar", "-xf", next(source.root.iterdir()), "-C", out, *member)

    header = cached("qemu-header", [source.versions], extract, "")
    folders = ("usr/include", "usr/include/glib-2.0", f"{MULTIARCH}/glib-2.0/include")
    unicorn = Path(str(metadata.distribution("unicorn").locate_file("unicorn")))
    return Dependencies(
        (header, unicorn / "include", *(libraries.root / folder for folder in folders)),
        libraries.root / MULTIARCH,
        _sealed(unicorn / "lib/libunicorn.a"),
        libraries.versions + source.versions + metadata.version("unicorn"),
    )


def _included(source: Path, needs: Dependencies) -> list[str]:
    """It and its headers. Ours are relative to ROOT, so that checkouts share what they build."""
    command = ("g++", *FLAGS, *needs.compile_flags, "-I.", "-M")
    return prerequisites(tools.run(*command, source.relative_to(ROOT), cwd=ROOT))


def _object_of(source: Path, included: list[str], needs: Dependencies, toolchain: str) -> Path:
    """Kept by its source and the headers that it includes, so that an edit recompiles little."""

    def make(out: Path) -> list[str]:
        command = ("g++", *FLAGS, *needs.compile_flags, f"-I{ROOT}")
        tools.run(*command, "-c", source, "-o", out / "object.o")
        return []

    inputs: list[Input] = [toolchain, repr(FLAGS), *(ROOT / name for name in included)]
    return cached_build("plugin-object", lambda: inputs, make) / "object.o"


def _compile(out: Path, needs: Dependencies, toolchain: str) -> set[str]:
    """Gives the files that it read."""
    sources = sorted(p for top in (QEMU_EXT, HW) for p in files_below(top) if p.suffix == ".cc")
    read = set[str]()

    def compile_one(source: Path) -> Path:
        read.update(included := _included(source, needs))
        return _object_of(source, included, needs, toolchain)

    with ThreadPoolExecutor(tools.cores()) as pool:
        objects = list(pool.map(compile_one, sources))
    library = out / "libperspective.so"
    tools.run("g++", *FLAGS, "-flto=auto", "-shared", "-o", library, *objects, *needs.link_flags)
    return read


def build() -> Path:
    needs, toolchain = dependencies(), tools.toolchain("g++")
    flags = repr([FLAGS, needs.compile_flags, needs.link_flags])
    entry = cached_build(
        "plugin",
        lambda: [toolchain, needs.versions, flags, QEMU_EXT, HW],
        lambda out: _compile(out, needs, toolchain),
        "Building the timing model",
        relative_to=ROOT,
    )
    return entry / "libperspective.so"
