"""The QEMU plugin: qemu-ext/ and hw/, with headers and Zydis from Debian, and Unicorn."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from perspective_sim.build import debian, tools
from perspective_sim.build.store import Input, cached
from perspective_sim.paths import HW, QEMU_EXT, ROOT, WORKLOADS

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

    return cached("unicorn", [metadata.version("unicorn")], seal, "") / "unicorn.o"


def dependencies() -> Dependencies:
    libraries, source = debian.alone(*LIBRARIES), debian.backport_source("qemu")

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


def _object_of(source: Path, needs: Dependencies) -> Path:
    """Kept by its source and our headers that it includes, so that an edit recompiles little."""
    command = ("g++", *FLAGS, *needs.compile_flags, f"-I{ROOT}")
    # With relative paths, which need no quoting.
    rule = tools.run("g++", "-MM", *needs.compile_flags, "-I.", source.relative_to(ROOT), cwd=ROOT)
    included = [ROOT / word for word in rule.split()[1:] if word != "\\"]
    inputs: list[Input] = [tools.compiler_version(), needs.versions, repr(FLAGS)]
    entry = cached(
        "plugin-object",
        [*inputs, *included],
        lambda out: tools.run(*command, "-c", source, "-o", out / "object.o"),
        "",
    )
    return entry / "object.o"


def _compile(out: Path, needs: Dependencies) -> None:
    sources = sorted([*QEMU_EXT.rglob("*.cc"), *HW.rglob("*.cc")])
    with ThreadPoolExecutor(tools.cores()) as pool:
        objects = list(pool.map(lambda source: _object_of(source, needs), sources))
    library = out / "libperspective.so"
    tools.run("g++", *FLAGS, "-flto=auto", "-shared", "-o", library, *objects, *needs.link_flags)


def build() -> Path:
    needs = dependencies()
    sources = (QEMU_EXT, HW, WORKLOADS / "guest/marker_ids.h")
    entry = cached(
        "plugin",
        [tools.compiler_version(), needs.versions, repr([FLAGS, needs.link_flags]), *sources],
        lambda out: _compile(out, needs),
        "Building the timing model",
    )
    return entry / "libperspective.so"
