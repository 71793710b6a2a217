"""Source lines and inline frames, from the kernel's debug information by binutils' addr2line."""

import json
import re
import subprocess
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
from isvgen.output import write_file

MAX_BYTES = 1 << 30
PLACE = re.compile(r"(?:/proc/self/cwd/)?(?:\.\.?/)*(.*?):(\d+|\?)")

Stack = tuple[str, ...]  # names in the source, from the innermost function to the one compiled


class Frame(BaseModel):
    function: str
    file: str
    line: int  # 0 if it is not known


def source_name(symbol: str) -> str:
    """Without what compilers, sanitisers and backtraces add: dfs$NAME.isra.0+0x1c/0x90 [module]"""
    bare = symbol.strip().removeprefix("(inlined by)").strip().removeprefix("dfs$")
    return re.split(r"[.+(\s]", bare, maxsplit=1)[0]


def _look_up(kernel: KernelImage, addresses: Iterable[int]) -> Iterator[tuple[int, list[str]]]:
    """For each address, a function's line and a place's line for each frame."""
    command = ("addr2line", "--addresses", "--functions", "--inlines", "--exe")
    with tempfile.TemporaryFile("w+") as asked, tempfile.TemporaryFile("w+") as answers:
        asked.writelines(f"{address:x}\n" for address in addresses)
        asked.seek(0)
        try:
            with kernel.on_disk() as vmlinux:
                subprocess.run([*command, vmlinux], stdin=asked, stdout=answers, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise IsvError(f"addr2line, of binutils, cannot read {kernel.path}: {error}") from error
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

    return {
        address: list(map(frame, lines[::2], lines[1::2]))
        for address, lines in _look_up(kernel, sorted(set(addresses)))
    }


def _inlined_in_each(kernel: KernelImage) -> dict[int, list[Stack]]:
    owners = {
        instruction.ip: index
        for index, f in enumerate(kernel.functions)
        for instruction in Decoder(64, kernel.read(f.address, f.size), ip=f.address)
    }
    found: dict[int, set[Stack]] = defaultdict(set)
    for address, lines in _look_up(kernel, owners):
        if len(lines) > 2:
            found[owners[address]].add(tuple(lines[::2]))
    return {index: sorted(stacks) for index, stacks in found.items()}


def has_inline_frames(kernel: KernelImage) -> bool:
    return ".debug_info" in kernel.sections


def inlined_code(kernel: KernelImage, cache: Path | None = None) -> dict[Function, list[Stack]]:
    """What was inlined into each function. With a `cache` folder, it is found once a build."""
    if not has_inline_frames(kernel):
        return {}
    path, found = cache / f"{kernel.build_id}-inlined.json" if cache else None, None
    with suppress(IsvError):
        found = path and read_json(path, RootModel[dict[int, list[Stack]]], MAX_BYTES, "").root
    if not found:
        found = _inlined_in_each(kernel)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, json.dumps(found))
    return {kernel.functions[index]: stacks for index, stacks in found.items()}
