"""The QEMU plugins: qemu-ext/ and hw/, with headers and Zydis from Debian, and Unicorn."""

import json
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

from filelock import FileLock

from perspective_sim.build import debian, tools
from perspective_sim.build.compiled import cached_build
from perspective_sim.build.store import Input, cached, digest
from perspective_sim.paths import HW, QEMU_EXT, ROOT, WORKLOADS, cache_dir

LIBRARIES = (
    "libglib2.0-dev",
    "libzycore-dev",
    "libzycore1.4",
    "libzydis-dev",
    "libzydis4.0",
    "nlohmann-json3-dev",
)
SCRIPT = Path(__file__).with_name("plugin.scons")
LIBRARY = "libperspective.so"
STOPPER_SOURCES = (
    QEMU_EXT / "stopper.cc",
    *(
        QEMU_EXT / "guest" / name
        for name in ("cpu_state.hh", "line_filter.hh", "markers.hh", "registers.hh")
    ),
    *(HW / name for name in ("abi.h", "address.hh", "registers.hh")),
    WORKLOADS / "guest/marker_ids.h",
)
LOCKSTEP_SOURCE = QEMU_EXT / "lockstep.cc"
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
        return [f"-L{self.library_folder}", rpath, "-lZydis", str(self.unicorn), "-pthread", "-ldl"]


def _sealed(unicorn: Path) -> Path:
    """Unicorn is a fork of QEMU with a glib of its own, so all but its interface must be hidden."""

    def seal(out: Path) -> None:
        whole = out / "unicorn.o"
        tools.run("ld", "--relocatable", "-d", "--undefined=uc_open", unicorn, "-o", whole)
        tools.run("objcopy", "--wildcard", "--keep-global-symbol=uc_*", whole)

    inputs = [tools.toolchain("g++"), metadata.version("unicorn")]
    return cached("unicorn", inputs, seal, "") / "unicorn.o"


def packages() -> tuple[debian.Packages, debian.Packages]:
    """The libraries, and QEMU's source."""
    return debian.without_dependencies(*LIBRARIES), debian.backport_source("qemu")


def dependencies() -> Dependencies:
    libraries, source = packages()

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


def _compile(out: Path, needs: Dependencies) -> list[str]:
    """Gives our files that it read. SCons keeps the objects, so an edit recompiles little."""
    work = cache_dir() / "scons" / digest(["plugin", str(ROOT)])[:20]
    work.mkdir(parents=True, exist_ok=True)
    settings = {
        "root": str(ROOT),
        "objects": str(cache_dir() / "scons/objects"),
        "flags": [*FLAGS, *needs.compile_flags],
        "link_flags": needs.link_flags,
        "versions": tools.toolchain("g++") + needs.versions,
    }
    with FileLock(work / "in-use.lock"):
        (work / "settings.json").write_text(json.dumps(settings))
        tools.run(sys.executable, "-m", "SCons", "-s", f"-j{tools.cores()}", "-f", SCRIPT, cwd=work)
        shutil.copy(work / LIBRARY, out)
        return (work / "read.txt").read_text().splitlines()


def build() -> Path:
    needs = dependencies()
    flags = repr([FLAGS, needs.compile_flags, needs.link_flags])

    def inputs() -> list[Input]:
        return [tools.toolchain("g++"), needs.versions, flags, SCRIPT, QEMU_EXT, HW]

    make = partial(_compile, needs=needs)
    return cached_build("plugin", inputs, make, "Building the timing model", ROOT) / LIBRARY


def _build_small(name: str, sources: Sequence[Path]) -> Path:
    """Apart from the timing model, so that a change to that leaves snapshots as they are."""
    needs, library = dependencies(), f"lib{name}.so"

    def make(out: Path) -> None:
        flags = (*FLAGS, *needs.compile_flags, f"-I{ROOT}", "-shared")
        tools.run("g++", *flags, sources[0], "-o", out / library)

    inputs: list[Input] = [tools.toolchain("g++"), needs.versions, repr(FLAGS), *sources]
    return cached("plugin", inputs, make, f"Building the {name} plugin") / library


def build_stopper() -> Path:
    return _build_small("stopper", STOPPER_SOURCES)


def build_lockstep() -> Path:
    return _build_small("lockstep", [LOCKSTEP_SOURCE])
