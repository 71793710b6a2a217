"""Programs as text, in the part of syzkaller's syntax that needs no descriptions to read."""

from collections.abc import Iterable

from perspective_sim.views.auditor.programs.program import (
    Argument,
    Call,
    Part,
    Pointer,
    Program,
    Result,
)

ADDRESS_BASE = 0x7F0000000000  # of a program's memory, in the text
SEPARATOR = "# program"  # and its number
MOST_ZEROS = 8  # that are spelt out at the end of some bytes


def _part(part: Part) -> str:
    if isinstance(part, Pointer):
        return f"@ANYPTR={_argument(part)}"
    if isinstance(part, Result):
        return f"@ANYRES{8 * part.size}={_argument(part)}"
    kept = part.rstrip(b"\0")
    kept, size = (kept, f"/{len(part)}") if len(part) - len(kept) > MOST_ZEROS else (part, "")
    text = kept.rstrip(b"\0").decode("latin-1")
    if len(text) > 1 and text.isascii() and text.isprintable() and not set(text) & set("'\\"):
        return "@ANYBLOB='" + text + "\\x00" * (len(kept) - len(text)) + f"'{size}"
    return f'@ANYBLOB="{kept.hex()}"{size}'


def _argument(value: Argument) -> str:
    if isinstance(value, int):
        return hex(value % 2**64)
    if isinstance(value, Result):
        return f"<r{value.name}=>0x0" if value.is_made else f"r{value.name}"
    place = "AUTO" if value.offset is None else f"({ADDRESS_BASE + value.offset:#x})"
    return f"&{place}=ANY=[{', '.join(map(_part, value.parts))}]"


def _line(call: Call) -> str:
    result = "" if call.result is None else f"r{call.result} = "
    return f"{result}{call.name}({', '.join(map(_argument, call.arguments))})\n"


def lines_of(program: Program) -> str:
    return "".join(map(_line, program))


def file_of(texts: Iterable[str]) -> str:
    """From the lines of each program."""
    return "\n".join(f"{SEPARATOR} {number}\n{text}" for number, text in enumerate(texts, 1))
