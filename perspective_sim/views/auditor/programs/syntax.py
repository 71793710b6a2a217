"""One call in syzkaller's syntax, as a tree. It does not say how wide a number is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from perspective_sim.views.auditor.programs.encoding import DATA_BYTES
from perspective_sim.views.auditor.programs.program import Result
from perspective_sim.views.auditor.programs.writing import ADDRESS_BASE

MOST_NESTING = 64
TOKEN = re.compile(r"""\s*("[^"]*"|'(?:[^'\\]|\\.)*+'|[\w$]+|#.*|\S)""", re.ASCII)
ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.)")
ESCAPED = dict(zip(b"abfnrtv'\"\\", b"\a\b\f\n\r\t\v'\"\\", strict=True))
NAME = re.compile(r"r\d{1,9}")
AUTO = "AUTO"


@dataclass(frozen=True)
class Text:
    start: bytes
    size: int  # with the zeros that follow


@dataclass(frozen=True)
class Address:
    offset: int | None
    target: "Node"


@dataclass(frozen=True)
class Group:
    items: list["Node"]
    is_array: bool


@dataclass(frozen=True)
class Choice:
    """Of a union."""

    name: str
    value: "Node"


Node = int | Result | Text | Address | Group | Choice | None  # None: only its description knows


@dataclass(frozen=True)
class Line:
    name: str
    arguments: list[Node]
    result: int | None


def _unescaped(found: re.Match[bytes]) -> bytes:
    if len(code := found[1]) > 1:
        return bytes([int(code[1:], 16)])
    if code[0] not in ESCAPED:
        raise ValueError(f"a string has the unknown escape \\{code.decode(errors='replace')}")
    return bytes([ESCAPED[code[0]]])


def _shown(token: str) -> str:
    return repr(token[:20]) if token else "the end of the line"


class _Parser:
    def __init__(self, line: str) -> None:
        self._tokens: Iterator[str] = (found[1] for found in TOKEN.finditer(line))
        self._next = next(self._tokens, "")

    def _pop(self) -> str:
        token, self._next = self._next, next(self._tokens, "")
        return token

    def _takes(self, token: str) -> bool:
        return self._next == token and bool(self._pop())

    def _expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self._takes(token):
                raise ValueError(f"{token!r} is missing before {_shown(self._next)}")

    def _number(self) -> int:
        if not re.fullmatch(r"0[xX][\da-fA-F]{1,16}|\d{1,20}", token := self._pop()):
            raise ValueError(f"a value is missing before {_shown(token)}")
        is_octal = re.fullmatch(r"0[0-7]+", token)
        return int(token, 8 if is_octal else 10 if token.isdigit() else 16)

    def _name(self) -> int:
        if not NAME.fullmatch(token := self._pop()):
            raise ValueError(f"a result is named like r0, and not {_shown(token)}")
        return int(token[1:])

    def _list(self, end: str, depth: int) -> list[Node]:
        items = []
        while not self._takes(end):
            items.append(self._value(depth + 1))
            if self._next != end and not self._takes(","):
                raise ValueError(f"',' or {end!r} is missing before {_shown(self._next)}")
        return items

    def _text(self) -> Text:
        token = self._pop()
        if token[0] == "'":
            data = ESCAPE.sub(_unescaped, token[1:-1].encode())
        elif token[1] == "$":  # a packed disk image, which only a call that we skip takes
            data = b""
        elif re.fullmatch(r"(?:[\da-fA-F]{2})*+", token[1:-1]):
            data = bytes.fromhex(token[1:-1])
        else:
            raise ValueError(f"{_shown(token)} is not pairs of hexadecimal digits")
        size = min(self._number() if self._takes("/") else len(data), DATA_BYTES)
        return Text(data[:size], size)

    def _address(self, depth: int) -> Address:
        offset = None
        if not self._takes(AUTO):
            self._expect("(")
            if (offset := self._number() - ADDRESS_BASE) < 0:
                raise ValueError(f"an address is below {ADDRESS_BASE:#x}")
            if self._next in ("+", "-"):
                offset += self._number() if self._pop() == "+" else -self._number()
            if self._takes("/"):  # the size of a mapping, which the call has as an argument too
                self._number()
            self._expect(")")
            offset %= DATA_BYTES
        if not self._takes("="):
            return Address(offset, None)
        if self._takes("ANY"):
            self._expect("=")
        return Address(offset, self._value(depth + 1))

    def _value(self, depth: int) -> Node:
        if depth > MOST_NESTING:
            raise ValueError(f"it nests deeper than the limit of {MOST_NESTING}")
        if self._takes("<"):
            name = self._name()
            self._expect("=", ">")
            self._value(depth + 1)
            return Result(name, is_made=True)
        if self._takes("&"):
            return self._address(depth)
        if self._takes("@"):
            return Choice(self._pop(), self._value(depth + 1) if self._takes("=") else None)
        if self._next in ("{", "["):
            is_array = self._pop() == "["
            return Group(self._list("]" if is_array else "}", depth), is_array)
        if len(self._next) > 1 and self._next[0] in "'\"":
            return self._text()
        if self._takes(AUTO) or self._takes("nil"):
            return None
        if not NAME.fullmatch(self._next):
            return self._number()
        result = Result(self._name())
        for operation in "/+":  # rare, and only on times, for which the plain value does as well
            if self._takes(operation):
                self._number()
        return result

    def line(self) -> Line:
        result = None
        if NAME.fullmatch(self._next):
            result = self._name()
            self._expect("=")
        name = self._pop()
        if not re.fullmatch(r"[a-z_][\w$]*", name) or not self._takes("("):
            raise ValueError("it is no call, such as r0 = socket(0x2, 0x1, 0x0)")
        arguments = self._list(")", 0)
        if self._takes("("):  # properties, such as (async)
            while self._next and self._next != ")":
                self._pop()
            self._expect(")")
        if self._next and self._next[0] != "#":
            raise ValueError(f"{_shown(self._next)} follows the call")
        return Line(name, arguments, result)


def parse(line: str) -> Line:
    """Raises ValueError, with the cause."""
    return _Parser(line).line()
