"""ELF symbols, and the functions that they make. pyelftools' own objects would take seconds."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

ELF64_SYMBOL = struct.Struct("<IBBHQQ")
STT_NOTYPE, STT_OBJECT, STT_FUNC, STB_LOCAL = 0, 1, 2, 0
PADDING = "__pfx_"  # names the no-ops ahead of a function, since Linux 6.2

Symbol = tuple[str, int, int, int]  # its name, type and binding, address and size


@dataclass(frozen=True, order=True, slots=True)
class Function:
    address: int
    size: int
    name: str
    module: str = ""  # none for the kernel's own


def string_at(strings: bytes, offset: int) -> str:
    return strings[offset : strings.find(0, offset)].decode(errors="replace")


def read_symbols(table: bytes, strings: bytes) -> Iterator[tuple[int, Symbol]]:
    """Each with the number of its section."""
    for name, info, _, section, address, size in ELF64_SYMBOL.iter_unpack(table):
        yield section, (string_at(strings, name), info, address, size)


def functions_in(text: range, symbols: Iterable[Symbol], module: str = "") -> list[Function]:
    """By address, in pieces that do not overlap."""
    candidates = sorted(
        (address, -size, info >> 4 == STB_LOCAL, name)
        for name, info, address, size in symbols
        if size and info & 0xF in (STT_FUNC, STT_NOTYPE) and not name.startswith(PADDING)
        if text.start <= address and address + size <= text.stop
    )
    found: list[Function] = []
    for address, negated_size, _, name in candidates:
        # Aliases and inner labels belong to the function that came first.
        if not found or address >= found[-1].address + found[-1].size:
            found.append(Function(address, -negated_size, name, module))
    return found
