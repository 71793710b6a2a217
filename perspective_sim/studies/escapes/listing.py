"""Every escaped access of a kernel, and why the pass did not see it."""

from collections.abc import Iterator
from typing import NamedTuple

from iced_x86 import Decoder, Formatter, FormatterSyntax, Instruction, Register

from isvgen import Function, KernelImage
from isvgen.source_lines import Frame, frames_at
from perspective_sim.studies.escapes.tracking import Rules, escapes_in

METHOD_BYTES = 16
CHECKING_METHODS = ("mask", "bounds", "lfence", "empx")
KINDS = ("per-cpu", "inline", "assembly", "alternative")
REPLACEMENTS = ".altinstr_replacement"  # which Linux copies over its own code at boot


class Escape(NamedTuple):
    kind: str
    source: str  # the innermost function or macro user in the source
    function: str
    address: str
    instruction: str


def rules_of(kernel: KernelImage) -> Rules:
    """Of a kernel that was built with one of the checking methods."""
    method = kernel.read(kernel.symbol("ghost_method"), METHOD_BYTES).rstrip(b"\0").decode()
    address = kernel.symbol("ghost_bound")
    return Rules(method, address, int.from_bytes(kernel.read(address, 8), "little"))


def _kind(function: Function, instruction: Instruction, frame: Frame) -> str:
    if instruction.segment_prefix == Register.GS:
        return "per-cpu"
    if function.name == REPLACEMENTS:
        return "alternative"
    return "assembly" if frame.file.endswith(".S") else "inline"


def escapes_of(kernel: KernelImage) -> Iterator[Escape]:
    """In the code that outlives the boot."""
    rules, replacements = rules_of(kernel), kernel.sections[REPLACEMENTS]
    functions = [*kernel.functions, Function(replacements.start, len(replacements), REPLACEMENTS)]
    found = [
        (function, instruction)
        for function in functions
        for instruction in escapes_in(
            list(Decoder(64, kernel.read(function.address, function.size), ip=function.address)),
            rules,
        )
    ]
    frames = frames_at(kernel, (instruction.ip for _, instruction in found))
    formatter = Formatter(FormatterSyntax.GAS)
    for function, instruction in found:
        frame = frames[instruction.ip][0]
        kind = _kind(function, instruction, frame)
        source = {"assembly": frame.file, "alternative": ""}.get(kind, frame.function)
        yield Escape(
            kind, source, function.name, hex(instruction.ip), formatter.format(instruction)
        )
