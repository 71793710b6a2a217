from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from isvgen.source_lines import Stack, source_name


@dataclass(frozen=True, order=True)
class Gadget:
    label: str  # as the report has it
    frames: Stack  # empty if the report names no function
    build_id: str = ""  # if the report gives the very instruction: its kernel,
    offset: int = 0  # and its distance from _stext
    addresses: tuple[int, ...] = ()  # in a build that it does not name: its start, then the rest

    @classmethod
    def named(cls, label: str, symbols: Iterable[str], addresses: tuple[int, ...] = ()) -> Self:
        return cls(label, tuple(filter(None, map(source_name, symbols))), addresses=addresses)
