"""The types of arguments. Each is a function that draws a value: see calls/common.txt."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Literal, Protocol, TypeVar

from perspective_sim.views.auditor.programs.program import (
    WORD,
    Argument,
    Data,
    Pointer,
    Result,
    joined,
    number,
    size_of,
    structure,
)

Item = TypeVar("Item")

INT = 4
# A check's wrong path shows a gadget only when the check has really failed.
WILD_SHARE = 0.05
LONG_SPAN = 5
EXTREMES = (-1, -100, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1, 2**63 - 1, 0xFFFF888000100000)


@dataclass(frozen=True)
class Length:
    """A number that its neighbours decide."""

    of: Literal["size", "count", "whole"]
    size: int = INT


Value = int | Data | Length


class Context(Protocol):
    chance: Random
    is_strict: bool  # a set-up of several calls is drawn, which must not fail by chance
    shared: dict[str, Value]  # by those calls
    files: Sequence[str]  # "ACCESS PATH", as the guest has listed them

    def resource(self, kind: str) -> Result | int: ...

    def new_name(self) -> int: ...


Shape = Callable[[Context], Value]


def wild_number(chance: Random) -> int:
    form = chance.randrange(4)
    if form == 0:
        return chance.choice(EXTREMES)
    return 1 << chance.randrange(32) if form == 1 else chance.getrandbits(chance.randint(1, 14))


def _is_wild(context: Context) -> bool:
    return not context.is_strict and context.chance.random() < WILD_SHARE


@dataclass
class Deck:
    """Draws every item once before any comes again."""

    _left: list[int] = field(default_factory=list)

    def draw(self, chance: Random, items: Sequence[Item]) -> Item:
        if not self._left:
            self._left = chance.sample(range(len(items)), len(items))
        return items[self._left.pop()]


def as_data(value: Value) -> Data:
    if isinstance(value, Length):
        raise ValueError("a length needs a structure or a call around it")
    return Data((number(value, INT),), INT) if isinstance(value, int) else value


def _as_int(value: Value) -> int:
    if not isinstance(value, int):
        raise ValueError("a number is needed here")
    return value


def _target(value: Value) -> tuple[int, int] | None:
    """The size and count of what it points to."""
    if isinstance(value, Data) and len(value.parts) == 1 and isinstance(value.parts[0], Pointer):
        return size_of(value.parts[0].parts), value.count
    return None


def _measured(values: Sequence[Value], index: int, length: Length) -> int:
    if length.of == "whole":
        end = 0  # without the padding after the last field
        for each in (as_data(_sized(0, v.size) if isinstance(v, Length) else v) for v in values):
            end += -end % each.alignment + size_of(each.parts)
        return end
    nearest = [*values[index - 1 : index], *values[index + 1 : index + 2]]
    size, count = next(filter(None, map(_target, nearest)), (0, 0))
    return size if length.of == "size" else count


def _sized(value: Value, size: int) -> Value:
    if isinstance(value, int):
        return Data((number(value, size),), size)
    if isinstance(value, Length):
        return replace(value, size=size)
    [part] = value.parts
    return Data((replace(part, size=size),), size) if isinstance(part, Result) else value


def arguments(context: Context, shapes: Sequence[Shape]) -> tuple[Argument, ...]:
    values = [shape(context) for shape in shapes]

    def argument(index: int, value: Value) -> Argument:
        if isinstance(value, Length):
            wild = _is_wild(context)
            return wild_number(context.chance) if wild else _measured(values, index, value)
        if isinstance(value, int):
            return value
        [part] = value.parts
        return int.from_bytes(part, "little") if isinstance(part, bytes) else part

    return tuple(argument(*pair) for pair in enumerate(values))


def constant(value: Value) -> Shape:
    return lambda _: value


def text(value: str) -> Data:
    return Data((value.encode() + b"\0",))


def span(first: int, last: int) -> Shape:
    """In its turn a long one also gives the number past its end, which fails a bounds check."""
    deck, numbers = Deck(), range(first, last + 1 + (last - first >= LONG_SPAN))

    def draw(context: Context) -> Value:
        if _is_wild(context):
            return wild_number(context.chance)
        few = len(numbers) <= 256
        value = deck.draw(context.chance, numbers) if few else context.chance.choice(numbers)
        return min(value, last) if context.is_strict else value

    return draw


def one_of(shapes: Sequence[Shape]) -> Shape:
    deck = Deck()

    def draw(context: Context) -> Value:
        value = deck.draw(context.chance, shapes)(context)
        wild = isinstance(value, int) and _is_wild(context) and context.chance.random() < 0.5
        return wild_number(context.chance) if wild else value

    return draw


def total(shapes: Sequence[Shape]) -> Shape:
    return lambda context: sum(_as_int(shape(context)) for shape in shapes)


def sized(shape: Shape, size: int) -> Shape:
    return lambda context: _sized(shape(context), size)


def pointer(shape: Shape) -> Shape:
    def draw(context: Context) -> Value:
        data = as_data(shape(context))
        return Data((Pointer(joined(data.parts)),), WORD, data.count)

    return draw


def fields(shapes: Sequence[Shape]) -> Shape:
    def draw(context: Context) -> Value:
        values = [shape(context) for shape in shapes]
        return structure(
            as_data(_sized(_measured(values, index, v), v.size) if isinstance(v, Length) else v)
            for index, v in enumerate(values)
        )

    return draw


def resource(kind: str) -> Shape:
    def draw(context: Context) -> Value:
        found = wild_number(context.chance) if _is_wild(context) else context.resource(kind)
        return found if isinstance(found, int) else Data((found,), INT)

    return draw


def made(context: Context) -> Value:
    return Data((Result(context.new_name(), is_made=True),), INT)


def same(key: str, shape: Shape) -> Shape:
    def draw(context: Context) -> Value:
        if key not in context.shared:
            context.shared[key] = shape(context)
        return context.shared[key]

    return draw


def _bounded(context: Context, shape: Shape, most: int) -> int:
    return _as_int(shape(context)) % (most + 1)


def bits(mask: Shape) -> Shape:
    """Few at a time, since most flags exclude some others."""

    def draw(context: Context) -> Value:
        allowed, chance = _as_int(mask(context)), context.chance
        if _is_wild(context):
            return wild_number(chance)
        each = [1 << bit for bit in range(allowed.bit_length()) if allowed >> bit & 1]
        return sum(set(chance.choices(each, k=chance.choice((0, 1, 1, 1, 2, 2, 3, 6)))))

    return draw


def noise(size: Shape) -> Shape:
    return lambda context: Data((context.chance.randbytes(_bounded(context, size, 1024)),))


def room(size: Shape) -> Shape:
    return lambda context: Data((bytes(_bounded(context, size, 1 << 17)),))


def padded(shape: Shape, size: Shape) -> Shape:
    def draw(context: Context) -> Value:
        data = as_data(shape(context))
        rest = max(_as_int(size(context)) - size_of(data.parts), 0)
        return replace(structure([replace(data, alignment=1), Data((bytes(rest),))]), alignment=1)

    return draw


def aligned(shape: Shape) -> Shape:
    return lambda context: structure([replace(as_data(shape(context)), alignment=INT)])


def many(shape: Shape, count: Shape) -> Shape:
    return lambda context: structure(
        [as_data(shape(context)) for _ in range(_bounded(context, count, 16))]
    )


def big_endian(size: int) -> Callable[[Shape], Shape]:
    return lambda shape: lambda context: Data((number(_as_int(shape(context)), size)[::-1],), size)


def unended(shape: Shape) -> Shape:
    return lambda context: Data((_bytes_of(shape(context)).removesuffix(b"\0"),))


def _bytes_of(value: Value) -> bytes:
    return b"".join(part for part in as_data(value).parts if isinstance(part, bytes))


def checksummed(shape: Shape) -> Shape:
    """With the Internet's checksum in its second halfword, as ICMP and IGMP have it."""

    def draw(context: Context) -> Value:
        data = _bytes_of(shape(context))
        checksum = number(0xFFFF - (int.from_bytes(data, "little") % 0xFFFF or 0xFFFF), 2)
        return Data((data[:2] + checksum + data[4:],))

    return draw


def listed(pattern: str) -> Shape:
    deck, matching = Deck(), list[str]()

    def draw(context: Context) -> Value:
        if not matching:
            found = (line.split()[1] for line in context.files if re.match(pattern, line))
            matching.extend([*found] or [""])
        return text(deck.draw(context.chance, matching))

    return draw


FUNCTIONS: dict[str, Callable[..., Shape]] = {
    "aligned": aligned,
    "be16": big_endian(2),
    "be32": big_endian(4),
    "bits": bits,
    "checksummed": checksummed,
    "many": many,
    "noise": noise,
    "padded": padded,
    "room": room,
    "unended": unended,
}
