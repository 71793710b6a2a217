"""Draws calls from their descriptions, after those that make their resources, and varies them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from random import Random

from perspective_sim.views.auditor.programs import descriptions, shapes
from perspective_sim.views.auditor.programs.descriptions import Description, Recipe
from perspective_sim.views.auditor.programs.program import (
    Argument,
    Call,
    Part,
    Pointer,
    Program,
    Result,
    number,
)
from perspective_sim.views.auditor.programs.shapes import Deck, Value

MOST_DEPTH = 3  # of resources that are made for other resources
UNKNOWN_KIND = "fd"  # of what a call makes that we do not describe


@cache
def is_a(kind: str, wanted: str) -> bool:
    """fd.socket.tcp is an fd.socket."""
    return f"{kind}.".startswith(f"{wanted}.")


class Generator:
    """It builds one piece of a program at a time, in `calls`. A piece shares no resource."""

    def __init__(self, chance: Random, allowed: Collection[str], files: Sequence[str]) -> None:
        self.chance, self.files = chance, files
        every = descriptions.read(allowed)
        self.recipes = [r for r in every if all(call.system_call in allowed for call in r)]
        self._described = {call.name: call for recipe in every for call in recipe}
        self._makers: dict[str, tuple[Deck, list[Recipe]]] = {}
        self.calls: list[Call] = []
        self.is_strict = False
        self.shared: dict[str, Value] = {}
        self._kinds: dict[int, str] = {}  # by name, the newest last
        self._names = self._depth = 0

    def begin(self, calls: Program = ()) -> None:
        self.calls, self._kinds, self._names = [], {}, 0
        for call in calls:
            self._append(call)

    def kinds(self) -> list[str]:
        """Of the piece's resources."""
        return list(self._kinds.values())

    def _append(self, call: Call) -> None:
        self.calls.append(call)
        described = self._described.get(call.name)
        for name in call.makes():
            self._kinds.pop(name, None)
            self._kinds[name] = (described and described.makes) or UNKNOWN_KIND
            self._names = max(self._names, name + 1)

    def new_name(self) -> int:
        self._names += 1
        return self._names - 1

    def _make(self, kind: str) -> None:
        if kind not in self._makers:
            making = [r for r in self.recipes if any(c.makes and is_a(c.makes, kind) for c in r)]
            self._makers[kind] = Deck(), making
        deck, making = self._makers[kind]
        if making and self._depth < MOST_DEPTH:
            self._depth += 1
            self.add(deck.draw(self.chance, making), is_strict=True)
            self._depth -= 1

    def resource(self, kind: str) -> Result | int:
        def fitting() -> list[int]:
            return [name for name, each in self._kinds.items() if is_a(each, kind)]

        if not fitting():
            self._make(kind)
        if not (names := fitting()):
            return self.chance.randrange(4)
        newest = self.is_strict or self.chance.random() < 0.5
        return Result(names[-1] if newest else self.chance.choice(names))

    def _draw(self, described: Description) -> Call:
        arguments = shapes.arguments(self, described.arguments)
        return Call(described.name, arguments, self.new_name() if described.returns else None)

    def add(self, recipe: Recipe, *, is_strict: bool = False) -> None:
        outer = self.is_strict, self.shared
        self.is_strict, self.shared = is_strict or len(recipe) > 1, {}
        for described in recipe:
            self._append(self._draw(described))
        self.is_strict, self.shared = outer

    def _other_number(self, value: int) -> int:
        form = self.chance.randrange(3)
        if form == 0:
            return value ^ 1 << self.chance.randrange(self.chance.choice((4, 8, 32)))
        return value + self.chance.randint(-4, 4) if form == 1 else shapes.wild_number(self.chance)

    def _other_part(self, part: Part) -> Part:
        if not isinstance(part, bytes):
            return self._other_pointer(part) if isinstance(part, Pointer) else part
        size = min(self.chance.choice((1, 2, 4, 4)), len(part))
        used = min(len(part.rstrip(b"\0")) + 16, len(part))  # and not all of a buffer's room
        start = size * self.chance.randrange(used // size)
        other = self._other_number(int.from_bytes(part[start : start + size], "little"))
        return part[:start] + number(other, size) + part[start + size :]

    def _other_pointer(self, pointer: Pointer) -> Pointer:
        if not (parts := list(pointer.parts)):
            return pointer
        index = self.chance.randrange(len(parts))
        parts[index] = parts[index] and self._other_part(parts[index])
        return replace(pointer, parts=tuple(parts))

    def _varied(self, call: Call) -> Call:
        given: list[Argument] = list(call.arguments)
        free = [index for index, each in enumerate(given) if not isinstance(each, Result)]
        if not free:
            return call
        index, described = self.chance.choice(free), self._described.get(call.name)
        old = given[index]
        if described and not call.makes() and self.chance.random() < 0.5:
            self.shared = {}
            given[index:] = self._draw(described).arguments[index:]
        elif not isinstance(old, Result):
            given[index] = (
                self._other_number(old) if isinstance(old, int) else self._other_pointer(old)
            )
        return replace(call, arguments=tuple(given))

    def vary(self, piece: Program) -> None:
        """Begin with those calls, of which one is changed: most often the last, a few times."""
        index = len(piece) - 1 if self.chance.random() < 0.7 else self.chance.randrange(len(piece))
        self.begin(piece[:index])
        for _ in range(1 if piece[index].makes() else self.chance.randint(1, 4)):
            self._append(self._varied(piece[index]))
        for call in piece[index + 1 :]:
            self._append(call)
