"""Debian's LLVM, unpacked in the cache when a scheme first needs it, and our plugin for it."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from perspective_sim.build import debian, tools
from perspective_sim.build.compiled import cached_build, prerequisites
from perspective_sim.build.store import Input, cached
from perspective_sim.config.kernel import LLVM
from perspective_sim.errors import InputError
from perspective_sim.paths import LINUX_PATCHES

VERSION = LLVM.removeprefix("llvm-")
TOOLS = debian.Request((f"clang-{VERSION}", f"lld-{VERSION}", LLVM), debian.WITH_DEPENDENCIES)
PLUGIN = LINUX_PATCHES / "lto/plugin"
# clang starts itself again, as `clang -cc1as`, and must come back through its script to find its
# libraries. The option makes it take that script for itself, and not the loader.
AS_ITS_SCRIPT = 'case $1 in -cc1*) ;; *) set -- -no-canonical-prefixes "$@" ;; esac\n'


def packages() -> debian.Packages:
    return debian.fetch(TOOLS)


def headers() -> debian.Packages:
    return debian.without_dependencies(f"{LLVM}-dev")


def programs() -> Path:
    """A folder for PATH. Each of its scripts starts one of LLVM's programs."""
    root = packages().root
    installed = root / "usr/lib" / LLVM

    def write(out: Path) -> None:
        (out / "lib").symlink_to(installed / "lib")  # where clang looks for its headers
        (out / "bin").mkdir()
        for path in (installed / "bin").iterdir():
            (*loader, itself), _ = debian.starting(root, path)
            first = AS_ITS_SCRIPT if path.name == "clang" else ""
            start = f'exec {shlex.join(loader)} --argv0 "$0" {shlex.quote(itself)} "$@"\n'
            (script := out / "bin" / path.name).write_text(f"#!/bin/sh\n{first}{start}")
            script.chmod(0o755)

    return cached("llvm", [str(root), AS_ITS_SCRIPT], write, "") / "bin"


def program(name: str) -> Path:
    return programs() / name


def compile_flags() -> list[str]:
    include = headers().root / "usr/include"
    folders = (include / LLVM, include / f"llvm-c-{VERSION}")
    return ["-std=c++17", f"-I{PLUGIN}", *(f"-isystem{folder}" for folder in folders)]


def _object_of(source: Path) -> Path:
    def make(out: Path) -> list[str]:
        flags = (*compile_flags(), "-fPIC", "-fno-exceptions", "-DNDEBUG", "-MMD")
        tools.run("g++", *flags, "-c", f"./{source.name}", "-o", out / "pass.o", cwd=source.parent)
        read = prerequisites((out / "pass.d").read_text())
        return [name for name in read if Path(name).parent != PLUGIN]

    def inputs() -> list[Input]:
        return [tools.toolchain("g++"), headers().versions, *sorted(PLUGIN.glob("*.hh")), source]

    doing = f"Compiling {source.name}"
    return cached_build("llvm", inputs, make, doing, relative_to=source.parent) / "pass.o"


def sources_in(folders: Iterable[Path]) -> list[Path]:
    sources = []
    for folder in folders:
        if not (found := sorted(folder.glob("*.cc"))):
            raise InputError(f"{folder} is no folder of passes: it has no *.cc")
        sources += found
    return sources


def plugin(folders: Iterable[Path]) -> Path:
    """With the passes of those folders."""
    objects = [_object_of(source) for source in sources_in([PLUGIN, *folders])]

    def link(out: Path) -> None:
        tools.run("g++", "-shared", *objects, "-o", out / "plugin.so")

    return cached("llvm", objects, link, "") / "plugin.so"


def run_passes(code: str, passes: Sequence[str], folders: Iterable[Path]) -> str:
    """What those passes alone make of a module. Both are in LLVM's text form."""
    loading = f"-load-pass-plugin={plugin(folders)}"
    return tools.run(program("opt"), loading, f"-passes={','.join(passes)}", "-S", stdin=code)
