"""Source lines and inline frames, from the kernel's debug information by binutils' addr2line."""

import bisect
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from iced_x86 import Decoder
from pydantic import BaseModel, RootModel

from isvgen.document import read_json
from isvgen.errors import IsvError
from isvgen.kernel import Function, KernelImage
from isvgen.module import Module, Section
from isvgen.module_files import uncompressed
from isvgen.output import write_file

MAX_BYTES = 1 << 30
PLACE = re.compile(r"(?:/proc/self/cwd/)?(?:\.\.?/)*(.*?):(\d+|\?)")

Stack = tuple[str, ...]  # names in the source, from the innermost function to the one compiled
_Inlined = RootModel[dict[int, list[Stack]]]


class Frame(BaseModel):
    function: str
    file: str
    line: int  # 0 if it is not known


def source_name(symbol: str) -> str:
    """Without what compilers, sanitisers and backtraces add: dfs$NAME.isra.0+0x1c/0x90 [module]"""
    bare = symbol.strip().removeprefix("(inlined by)").strip().removeprefix("dfs$")
    return re.split(r"[.+(\s]", bare, maxsplit=1)[0]


def _look_up(
    file: Path, addresses: Iterable[int], *options: str
) -> Iterator[tuple[int, list[str]]]:
    """For each address, a function's line and a place's line for each frame."""
    command = ("addr2line", "--addresses", "--functions", "--inlines", *options, f"--exe={file}")
    with tempfile.TemporaryFile("w+") as asked, tempfile.TemporaryFile("w+") as answers:
        asked.writelines(f"{address:x}\n" for address in addresses)
        asked.seek(0)
        try:
            subprocess.run(command, stdin=asked, stdout=answers, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise IsvError(f"addr2line, of binutils, cannot read {file}: {error}") from error
        answers.seek(0)
        address, lines = 0, list[str]()
        for line in answers:
            if line.startswith("0x"):
                yield from [(address, lines)] if lines else []
                address, lines = int(line, 16), []
            else:
                lines.append(line[:-1])
        yield from [(address, lines)] if lines else []


def frames_at(kernel: KernelImage, addresses: Iterable[int]) -> dict[int, list[Frame]]:
    """From the innermost."""

    def frame(function: str, place: str) -> Frame:
        file, line = found.groups() if (found := PLACE.match(place)) else (place, "?")
        return Frame(function=source_name(function), file=file, line=int(line.replace("?", "0")))

    with kernel.on_disk() as vmlinux:
        return {
            address: list(map(frame, lines[::2], lines[1::2]))
            for address, lines in _look_up(vmlinux, sorted(set(addresses)))
        }


def _inlined_in(
    kernel: KernelImage, functions: list[Function], file: Path, section: Section | None = None
) -> dict[int, list[Stack]]:
    """By the function's index. A module is asked about one section at a time."""
    start, options = (section.address, [f"--section={section.name}"]) if section else (0, [])
    starts = [function.address - start for function in functions]
    addresses = (
        instruction.ip
        for f, ip in zip(functions, starts, strict=True)
        if not section or 0 <= ip < section.size
        for instruction in Decoder(64, kernel.read(f.address, f.size), ip=ip)
    )
    found: dict[int, set[Stack]] = defaultdict(set)
    for address, lines in _look_up(file, addresses, *options):
        if len(lines) > 2:
            found[bisect.bisect_right(starts, address) - 1].add(tuple(map(sys.intern, lines[::2])))
    return {index: sorted(stacks) for index, stacks in found.items()}


def _inlined_in_each(kernel: KernelImage, module: Module | None) -> dict[int, list[Stack]]:
    if module is None:
        with kernel.on_disk() as vmlinux:
            return _inlined_in(kernel, kernel.own_functions, vmlinux)
    found: dict[int, list[Stack]] = {}
    with uncompressed(module.path) as file:
        for section in module.text_sections:
            if any(0 <= f.address - section.address < section.size for f in module.functions):
                found |= _inlined_in(kernel, module.functions, file, section)
    return found


def has_inline_frames(kernel: KernelImage) -> bool:
    return ".debug_info" in kernel.sections


def inlined_code(
    kernel: KernelImage, cache: Path | None = None, module: Module | None = None
) -> dict[Function, list[Stack]]:
    """What was inlined into each function of the kernel itself, or of one of its modules. With a
    `cache` folder, it is found once a build."""
    if not (module.has_debug_info if module else has_inline_frames(kernel)):
        return {}
    path, found = cache / f"{(module or kernel).build_id}-inlined.json" if cache else None, None
    with suppress(IsvError):
        found = read_json(path, _Inlined, MAX_BYTES, "").root if path else None
    if found is None:
        found = _inlined_in_each(kernel, module)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, json.dumps(found))
    functions = module.functions if module else kernel.own_functions
    return {functions[index]: stacks for index, stacks in found.items()}
