"""Lays a call of syzkaller's out in memory, without the descriptions that it was written by.

Strings, bytes and ANY= are exact. So are the structures below, as far as they are listed. In any
other, a number is taken to have four bytes, or eight if it needs them or is beside a pointer.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, repeat

from perspective_sim.views.auditor.programs.encoding import DATA_BYTES, TooLarge
from perspective_sim.views.auditor.programs.program import (
    ARGUMENTS,
    WORD,
    Argument,
    Call,
    Data,
    Pointer,
    Result,
    joined,
    number,
    structure,
)
from perspective_sim.views.auditor.programs.syntax import Address, Choice, Group, Line, Node, Text

INT = 4
# A layout is the size of a number, negative if it is big-endian; the layout of each field; or None.
# That of a pointer is that of what it points to, and that of an array is that of its items.
Layout = int | tuple["Layout", ...] | str | None

SOCKET_ADDRESS = "address"  # whose family decides
BY_FAMILY: dict[int, Layout] = {
    1: (2, 1, 4),
    2: (2, -2, -4),
    10: (2, -2, -4, 1, 4),
    16: (2, 2, 4, 4),
}
TIME = (8, 8)
VECTOR = (None, 8)
MESSAGE = (SOCKET_ADDRESS, 4, VECTOR, 8, (8, 4, 4), 8, 4)
NETLINK_MESSAGE = (SOCKET_ADDRESS, 4, ((4, 2, 2, 4, 4), 8), 8, None, 8, 4)
FILTER = (2, (2, 1, 1, 4))
# By a call's name or its start, and then by the argument.
LAYOUTS: dict[str, dict[int, Layout]] = {
    "sendmsg$nl": {1: NETLINK_MESSAGE},
    "sendmsg$netlink": {1: NETLINK_MESSAGE},
    "setsockopt$sock_attach_bpf": {3: FILTER},
    "setsockopt$SO_ATTACH_FILTER": {3: FILTER},
    "setsockopt$sock_timeval": {3: TIME},
    "fcntl$lock": {2: (2, 2, 8, 8, 4)},
    "seccomp": {2: FILTER},
    "sendto": {4: SOCKET_ADDRESS},
    "openat2": {2: (8, 8, 8)},
    "futex": {3: TIME},
    "clock_nanosleep": {2: TIME},
    "nanosleep": {0: TIME},
    "setitimer": {1: (TIME, TIME)},
    "setrlimit": {1: TIME},
    "prlimit64": {2: TIME},
    **{name: {1: SOCKET_ADDRESS} for name in ("bind", "connect")},
    **{name: {1: MESSAGE} for name in ("sendmsg", "recvmsg")},
    **{name: {1: (MESSAGE, 4)} for name in ("sendmmsg", "recvmmsg")},
    **{name: {0: (4, 2, 2), 2: TIME} for name in ("poll", "ppoll")},
    **{name: {1: (2, 2, 2), 3: TIME} for name in ("semop", "semtimedop")},
    **{name: {2: (TIME, TIME)} for name in ("timer_settime", "timerfd_settime")},
    **{name: {1: VECTOR} for name in ("readv", "writev", "preadv", "pwritev", "vmsplice")},
}
# The text names these addresses, and leaves their values out.
NAMED = {"loopback": 0x7F000001, "broadcast": 0xFFFFFFFF, "multicast1": 0xE0000001}
ANY_SIZES = {"ANYRES8": 1, "ANYRES16": 2, "ANYRES32": 4, "ANYRES64": 8}


def _layout_of(name: str) -> dict[int, Layout]:
    variants = (each for start, each in LAYOUTS.items() if "$" in start and name.startswith(start))
    return next(variants, LAYOUTS.get(name.partition("$")[0], {}))


class Layer:
    """Of one program. `guessed` tells whether it had to guess in the last call."""

    def __init__(self) -> None:
        self.guessed = False
        self.size = 0  # of its buffers

    def _text(self, text: Text) -> Data:
        self.size += text.size
        if self.size > DATA_BYTES:
            raise TooLarge
        return Data((text.start.ljust(text.size, b"\0"),))

    def _pointer(self, address: Address, layout: Layout) -> Pointer:
        if address.target is None:
            return Pointer((), address.offset)
        return Pointer(self._data(address.target, layout, INT).parts, address.offset)

    def _fields(self, group: Group, layout: Layout) -> Iterator[Data]:
        usual = WORD if any(isinstance(item, Address) for item in group.items) else INT
        known = layout if isinstance(layout, tuple) and not group.is_array else ()
        layouts = repeat(layout) if group.is_array else chain(known, repeat(None))
        # The text leaves out the last fields, if they have their usual values.
        items = chain(group.items, repeat(None, len(known) - len(group.items)))
        return (self._data(*pair, usual) for pair in zip(items, layouts, strict=False))

    def _group(self, group: Group, layout: Layout) -> Data:
        if layout == SOCKET_ADDRESS and not group.is_array:
            family = group.items[0] if group.items else None
            fields = self._fields(group, BY_FAMILY.get(family) if isinstance(family, int) else None)
            return Data(joined([*structure(fields).parts, bytes(WORD)]))
        return structure(self._fields(group, layout))

    def _choice(self, choice: Choice, layout: Layout, usual: int) -> Data:
        if choice.name.startswith("ANY"):
            size = ANY_SIZES.get(choice.name, None if choice.name.startswith("ANYRES") else WORD)
            return replace(self._data(choice.value, size, WORD), alignment=1)
        if choice.value is None and choice.name in NAMED:
            return self._data(NAMED[choice.name], -INT, usual)
        self.guessed |= choice.value is None and choice.name != "empty"
        return self._data(choice.value, layout, usual)

    def _data(self, node: Node, layout: Layout, usual: int) -> Data:
        if isinstance(node, Text):
            return self._text(node)
        if isinstance(node, Address):
            return Data((self._pointer(node, layout),), WORD)
        if isinstance(node, Group):
            return self._group(node, layout)
        if isinstance(node, Choice):
            return self._choice(node, layout, usual)
        if isinstance(node, Result):
            size = abs(layout) if isinstance(layout, int) else INT
            return Data((replace(node, size=size),), size)
        value = node or 0
        if not isinstance(layout, int):
            self.guessed |= layout is None
            # Where a structure is expected, a number is a pointer. -1 is a descriptor.
            layout = WORD if layout or 2**32 <= value < 2**64 - 1 else usual
        data = number(value, abs(layout))
        return Data((data[::-1] if layout < 0 else data,), abs(layout))

    def _argument(self, node: Node, layout: Layout) -> Argument:
        while isinstance(node, Choice):
            node = node.value
        if isinstance(node, Address):
            return self._pointer(node, layout)
        if isinstance(node, Result):
            return replace(node, is_made=False)
        self.guessed |= not isinstance(node, int)
        return node if isinstance(node, int) else 0

    def call(self, line: Line) -> Call:
        self.guessed, layouts = False, _layout_of(line.name)
        given = enumerate(line.arguments[:ARGUMENTS])
        arguments = tuple(self._argument(node, layouts.get(index)) for index, node in given)
        return Call(line.name, arguments, line.result)
