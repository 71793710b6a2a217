"""The object files of the guest's programs, each kept under all that the compiler reads for it."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from perspective_sim.build import tools
from perspective_sim.build.compiled import cached_build, prerequisites
from perspective_sim.build.store import Input
from perspective_sim.guest import rootfs

# gcc hands a file with another ending, such as an archive, to the linker.
SOURCE_SUFFIXES = {".c", ".i", ".s", ".S", ".sx", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C"}
# Or a program that has __TIME__ in it would be another one under each scheme.
FIXED_DATE = {"SOURCE_DATE_EPOCH": "0"}


def _object_of(source: Path, flags: list[str], toolchain: str) -> Path:
    command = ["gcc", *flags, "-I", str(rootfs.GUEST_SOURCES), "-I", str(rootfs.KERNEL_HEADERS)]

    def inputs() -> list[Input]:
        # Only the preprocessor knows which headers it finds today, and where.
        with tempfile.TemporaryDirectory() as scratch:
            (text := Path(scratch, "preprocessed")).touch()
            tools.run(*command, "-E", "-P", source, "-o", text, env=FIXED_DATE)
            return [toolchain, repr(flags), source.name, source, text.read_bytes()]

    def make(out: Path) -> list[str]:
        rule = out / "assembler.d"  # which names the files of .incbin and .include
        listing = ["-pipe", "-Xassembler", "--MD", "-Xassembler", str(rule)]
        tools.run(*command, *listing, "-c", source, "-o", out / "object.o", env=FIXED_DATE)
        return prerequisites(rule.read_text(errors="surrogateescape"))

    return cached_build("rootfs", inputs, make) / "object.o"


def of_sources(sources: Iterable[Path], *, shared: bool = False) -> list[Path]:
    """What the linker needs to make a program of them, or a shared library."""
    flags = [*rootfs.C_FLAGS, "-fPIC"] if shared else [*rootfs.C_FLAGS]
    toolchain = tools.toolchain("gcc")
    return [
        _object_of(source, flags, toolchain) if source.suffix in SOURCE_SUFFIXES else source
        for source in sources
    ]
