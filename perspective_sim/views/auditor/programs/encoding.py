"""A program as the steps of workloads/syscall-programs/feed.h."""

import re
import struct

from isvgen import syscalls
from perspective_sim.paths import WORKLOADS
from perspective_sim.views.auditor.programs.program import (
    ARGUMENTS,
    WORD,
    Call,
    Pointer,
    Program,
    Result,
    number,
    size_of,
)

_HEADER = (WORKLOADS / "syscall-programs/feed.h").read_text()
_NUMBERS = {
    name: int(value, 0) << int(shift or 0)
    for name, value, shift in re.findall(r"(\w+) = (\w+)(?: << (\d+))?,", _HEADER)
}
DATA_ADDRESS, DATA_BYTES = _NUMBERS["FEED_DATA_ADDRESS"], _NUMBERS["FEED_DATA_BYTES"]
MOST_CALLS = _NUMBERS["FEED_MOST_CALLS"]
MOST_BYTES = _NUMBERS["FEED_MAILBOX_BYTES"] - WORD
# Each call's data starts here, unless it has a place of its own. Few pages are then touched.
FREE_OFFSET = DATA_BYTES - (2 << 20)
ALIGNMENT = 64
UNUSED = 0  # the result of a call whose result has no name


class TooLarge(Exception):
    """The guest has no room for this program."""


def _words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *(value % 2**64 for value in values))


class _Encoder:
    def __init__(self) -> None:
        self.steps = bytearray()
        self._slots: dict[int, int] = {}
        self._free = FREE_OFFSET
        self._afterwards = b""

    def _slot(self, name: int) -> int:
        if self._slots.setdefault(name, len(self._slots) + 1) >= _NUMBERS["FEED_MOST_RESULTS"]:
            raise TooLarge
        return self._slots[name]

    def _copy(self, address: int, data: bytes) -> None:
        kept = data.rstrip(b"\0")
        self.steps += _words(_NUMBERS["STEP_COPY"], address, len(kept), len(data) - len(kept))
        self.steps += kept + bytes(-len(kept) % WORD)

    def _place(self, pointer: Pointer) -> int:
        size, offset = size_of(pointer.parts), pointer.offset
        if offset is None:
            offset, self._free = self._free, self._free + size + -size % ALIGNMENT
        if offset + size > DATA_BYTES:
            raise TooLarge
        address = DATA_ADDRESS + offset
        for part in pointer.parts:
            if isinstance(part, bytes):
                self._copy(address, part)
            elif isinstance(part, Pointer):
                self._copy(address, number(self._place(part), WORD))
            elif part.is_made:
                self._copy(address, bytes(part.size))
                fields = address, part.size, self._slot(part.name)
                self._afterwards += _words(_NUMBERS["STEP_GET"], *fields)
            else:
                self.steps += _words(
                    _NUMBERS["STEP_PUT"], address, part.size, self._slot(part.name)
                )
            address += size_of([part])
        return DATA_ADDRESS + offset

    def add(self, call: Call) -> None:
        self._free, self._afterwards = FREE_OFFSET, b""
        given, results = [0] * ARGUMENTS, 0
        for index, argument in enumerate(call.arguments):
            if isinstance(argument, Result):
                given[index], results = self._slot(argument.name), results | 1 << index
            else:
                given[index] = argument if isinstance(argument, int) else self._place(argument)
        which = syscalls.NUMBERS[call.system_call]
        result = UNUSED if call.result is None else self._slot(call.result)
        self.steps += _words(_NUMBERS["STEP_CALL"], which, result, results, *given)
        self.steps += self._afterwards


def encode(program: Program) -> bytes:
    encoder = _Encoder()
    for call in program:
        encoder.add(call)
    if len(encoder.steps) > MOST_BYTES or len(program) > MOST_CALLS:
        raise TooLarge
    return bytes(encoder.steps)
