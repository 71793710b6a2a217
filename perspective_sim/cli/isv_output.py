"""The option -o: what it may overwrite, and where a command's own words go."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout, suppress
from pathlib import Path

import isvgen
from perspective_sim.cli import output
from perspective_sim.config.workload import ImageWorkload, Workload
from perspective_sim.errors import InputError

PROGRAM_STARTS = (b"\x7fELF", b"#!")


def add(parser: argparse.ArgumentParser, metavar: str = "FILE") -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar=metavar, help="where to write it"
    )


def files_of_workload(workload: Workload) -> list[Path]:
    if isinstance(workload, ImageWorkload):
        return [v.disk.source for v in workload.containers["workload"].volumes if v.disk]
    sources = [*workload.programs.values(), *workload.libraries.values(), workload.scripts]
    return [workload.folder, *(workload.folder / name for names in sources for name in names)]


def _is_view(path: Path) -> bool:
    with suppress(isvgen.IsvError):
        return bool(isvgen.load(path))
    return False


def _is_program(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(4).startswith(PROGRAM_STARTS)
    return False


def _is_inside(target: Path, folder: Path) -> bool:
    places = (target.resolve(), target.parent.resolve())  # it may be a link that leads out
    return any(place.is_relative_to(folder.resolve()) for place in places)


def check(
    args: argparse.Namespace,
    inputs: Iterable[Path | None] = (),
    is_earlier_output: Callable[[Path], bool] = _is_view,
) -> None:
    """Before long work. In a folder that is an input, only an earlier output may be replaced."""
    target: Path = args.output
    if not Path(os.path.realpath(target)).parent.is_dir() and not target.exists():
        raise InputError(f"there is no folder {target.parent} to write {target.name} in")
    if target.is_dir():
        raise InputError(f"{target} is a folder; give the name of a file")
    if not target.is_file():
        return
    if not os.access(target, os.W_OK):
        raise InputError(f"{target} is read-only")
    sources = Path(args.kernel.linux) if args.kernel.linux else None
    given = [getattr(args, "vmlinux", None), *getattr(args, "kernel_modules", ())]
    of_kernel = [*map(Path, filter(None, given)), args.kernel.config, sources]
    for path in (path for path in (*inputs, *of_kernel) if path and path.exists()):
        is_part = path.is_dir() and _is_inside(target, path) and not is_earlier_output(target)
        if is_part or path.samefile(target):
            raise InputError(f"{target} is an input, and would be overwritten")
    # Kernels, libraries and scripts are also read that no argument names.
    if target.stat().st_size and _is_program(target):
        raise InputError(f"{target} is a program, and would be overwritten")


def _is_standard_output(path: Path) -> bool:
    with suppress(OSError):
        return not path.samefile(os.devnull) and os.path.samestat(path.stat(), os.fstat(1))
    return False


def emit(args: argparse.Namespace, data: object, text: str) -> None:
    """To standard error, if the file itself went to standard output."""
    is_taken = "output" in args and _is_standard_output(args.output)
    with redirect_stdout(sys.stderr if is_taken else sys.stdout):
        output.emit(args, data, text)
