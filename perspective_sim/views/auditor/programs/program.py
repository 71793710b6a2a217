"""A program of system calls, with its data laid out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

WORD = 8
ARGUMENTS = 6


@dataclass(frozen=True)
class Result:
    """A resource, such as a descriptor: what the last call to make `name` gave."""

    name: int
    size: int = 4  # in memory
    is_made: bool = False  # the kernel writes it here


@dataclass(frozen=True)
class Pointer:
    parts: tuple["Part", ...]
    offset: int | None = None  # in the program's memory, if it matters


Part = bytes | Result | Pointer
Argument = int | Result | Pointer


@dataclass(frozen=True)
class Call:
    name: str  # the system call's, and perhaps $ and a variant
    arguments: tuple[Argument, ...]
    result: int | None = None  # the name of what it returns

    @property
    def system_call(self) -> str:
        return self.name.partition("$")[0]

    def makes(self) -> list[int]:
        written = [each.name for each in _results(self.arguments) if each.is_made]
        return written if self.result is None else [*written, self.result]


Program = tuple[Call, ...]


def _results(values: Iterable[Argument | Part]) -> Iterator[Result]:
    for value in values:
        if isinstance(value, Result):
            yield value
        elif isinstance(value, Pointer):
            yield from _results(value.parts)


def size_of(parts: Iterable[Part]) -> int:
    return sum(
        len(part) if isinstance(part, bytes) else part.size if isinstance(part, Result) else WORD
        for part in parts
    )


def number(value: int, size: int) -> bytes:
    return (value % (1 << 8 * size)).to_bytes(size, "little")


@dataclass(frozen=True)
class Data:
    """A field or a structure, on its way into a Pointer."""

    parts: tuple[Part, ...]
    alignment: int = 1
    count: int = 1  # of its items, or of those that it points to


def joined(parts: Iterable[Part]) -> tuple[Part, ...]:
    """With no bytes next to other bytes, so that equal memory compares equal."""
    found: list[Part] = []
    for part in parts:
        if isinstance(part, bytes) and found and isinstance(found[-1], bytes):
            found[-1] += part
        elif part != b"":
            found.append(part)
    return tuple(found)


def structure(fields: Iterable[Data]) -> Data:
    """As C lays it out."""
    parts: list[Part] = []
    size, alignment, count = 0, 1, 0
    for field in fields:
        padding = -size % field.alignment
        parts += [bytes(padding), *field.parts]
        size += padding + size_of(field.parts)
        alignment, count = max(alignment, field.alignment), count + 1
    return Data(joined([*parts, bytes(-size % alignment)]), alignment, count)
