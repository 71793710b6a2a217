"""What a shell's variables and arguments may be, over all the ways through a script."""

import itertools
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

# Stands in a word for text that is known only at run time. No real argument can have it.
UNKNOWN = "\0"
MAX_ALTERNATIVES = 256
MAX_WORD_CHARACTERS = 1 << 17  # as in Linux

Words = tuple[str, ...]
Values = frozenset[str | None]  # None is for a variable that is not set
UNSET: Values = frozenset({None})
Part = TypeVar("Part")


class UnresolvedError(Exception):
    """We cannot tell what a command starts. The message says why."""


def shown(word: str) -> str:
    return repr(word.replace(UNKNOWN, "…")[:200])


def joined(choices: Sequence[Iterable[tuple[Part, ...]]]) -> list[tuple[Part, ...]]:
    """Every way to pick one of each, end to end."""
    picks = list(itertools.islice(itertools.product(*choices), MAX_ALTERNATIVES + 1))
    if len(picks) > MAX_ALTERNATIVES:
        raise UnresolvedError(f"a command has more than {MAX_ALTERNATIVES} forms")
    return list(dict.fromkeys(tuple(itertools.chain.from_iterable(pick)) for pick in picks))


def after(words: Words, count: int) -> Words:
    """Without the first few. An unknown word may be several, so nothing is known past it."""
    return (UNKNOWN,) if any(UNKNOWN in word for word in words[:count]) else words[count:]


@dataclass
class State:
    variables: dict[str, Values] = field(default_factory=dict)  # PWD is the working folder
    exported: frozenset[str] = frozenset()
    arguments: frozenset[Words] = frozenset({()})

    def copy(self) -> "State":
        return replace(self, variables=dict(self.variables))

    def values(self, name: str) -> Values:
        return self.variables.get(name, UNSET)

    def texts(self, name: str) -> list[str]:
        """A variable that nothing sets is for the image's user to set."""
        return sorted({UNKNOWN if value is None else value for value in self.values(name)})

    def assign(self, name: str, values: Iterable[str | None], *, export: bool = False) -> None:
        found = frozenset(UNKNOWN if len(v or "") > MAX_WORD_CHARACTERS else v for v in values)
        self.variables[name] = found if len(found) <= MAX_ALTERNATIVES else frozenset({UNKNOWN})
        self.exported |= {name} if export else set()

    def absolute(self, path: str) -> list[str]:
        return sorted({posixpath.join(folder, path) for folder in self.texts("PWD")})

    def merge(self, other: "State") -> None:
        """Allow for a way through the script that ended in the other state."""
        for name in self.variables.keys() | other.variables.keys():
            if self.values(name) != other.values(name):
                self.assign(name, self.values(name) | other.values(name))
        self.exported &= other.exported
        self.arguments |= other.arguments
        if len(self.arguments) > MAX_ALTERNATIVES:
            self.arguments = frozenset({(UNKNOWN,)})

    def forget_changes(self, earlier: "State") -> None:
        for name in self.variables:
            if self.values(name) != earlier.values(name):
                self.assign(name, self.values(name) | {UNKNOWN})
        if self.arguments != earlier.arguments:
            self.arguments |= {(UNKNOWN,)}

    def inherited(self) -> "State":
        """For a new process. What is not surely exported may reach it or not."""
        variables = {
            name: values if name in self.exported else values | UNSET
            for name, values in self.variables.items()
        }
        return State(variables, self.exported)

    def key(self) -> object:
        return frozenset(self.variables.items()), self.exported, self.arguments
