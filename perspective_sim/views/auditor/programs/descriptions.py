"""Reads calls/*.txt, which say what each system call takes and makes. common.txt has the syntax."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from isvgen import syscalls
from perspective_sim.views.auditor.programs import shapes
from perspective_sim.views.auditor.programs.shapes import Length, Shape

FOLDER = Path(__file__).with_name("calls")
TOKEN = re.compile(r'"[^"]*"|#.*|->|\.\.|-?\d\w*|[a-z_][\w.]*|\S')
LENGTHS = {"size": Length("size"), "count": Length("count"), "whole": Length("whole")}
# These would only end a program early.
NEVER_DRAWN = {"exit", "exit_group", "rt_sigreturn"}


@dataclass(frozen=True)
class Description:
    name: str  # the system call's, $, and which of its descriptions this is
    arguments: tuple[Shape, ...]
    needs: tuple[str, ...]  # kinds of resource
    makes: str | None
    returns: bool  # what it makes, rather than writing it to memory

    @property
    def system_call(self) -> str:
        return self.name.partition("$")[0]


Recipe = tuple[Description, ...]  # calls that are drawn together, most often one


class _Parser:
    def __init__(self) -> None:
        self._macros: dict[str, tuple[list[str], list[str]]] = {}  # parameters and body
        self._described = Counter[str]()
        self._tokens = deque[str]()
        self._needs: list[str] = []
        self._makes: str | None = None

    def _takes(self, token: str) -> bool:
        return bool(self._tokens and self._tokens[0] == token and self._tokens.popleft())

    def _expect(self, token: str) -> None:
        if not self._takes(token):
            raise ValueError(f"{token} is missing before: {' '.join(self._tokens)}")

    def _list(self, item: Callable[[], Shape], separator: str) -> list[Shape]:
        found = [item()]
        while self._takes(separator):
            found.append(item())
        return found

    def _until(self, end: str) -> list[Shape]:
        if self._takes(end):
            return []
        found = self._list(self._choice, ",")
        self._expect(end)
        return found

    def _choice(self) -> Shape:
        found = self._list(self._sum, "|")
        return shapes.one_of(found) if len(found) > 1 else found[0]

    def _sum(self) -> Shape:
        found = self._list(self._sized, "+")
        return shapes.total(found) if len(found) > 1 else found[0]

    def _sized(self) -> Shape:
        shape = self._atom()
        return shapes.sized(shape, int(self._tokens.popleft())) if self._takes(":") else shape

    def _raw_arguments(self) -> list[list[str]]:
        self._expect("(")
        found: list[list[str]] = [[]]
        depth = 0
        while (token := self._tokens.popleft()) != ")" or depth:
            depth += (token in ("(", "{")) - (token in (")", "}"))
            if token == "," and not depth:
                found.append([])
            else:
                found[-1].append(token)
        return found

    def _expand(self, name: str) -> Shape:
        parameters, body = self._macros[name]
        given = dict(zip(parameters, self._raw_arguments(), strict=True)) if parameters else {}
        tokens = (
            t for word in body for t in (["(", *given[word], ")"] if word in given else [word])
        )
        self._tokens.extendleft(reversed(["(", *tokens, ")"]))
        return self._atom()

    def _named(self, name: str) -> Shape:
        if name in self._macros:
            return self._expand(name)
        if name in LENGTHS:
            return shapes.constant(LENGTHS[name])
        if name in shapes.FUNCTIONS:
            self._expect("(")
            return shapes.FUNCTIONS[name](*self._until(")"))
        if name not in ("new", "same", "listed"):
            raise ValueError(f"{name} is not defined")
        [[word]] = self._raw_arguments()
        if name == "new":
            self._makes = word
            return shapes.made
        return (
            shapes.same(word, self._expand(word)) if name == "same" else shapes.listed(word[1:-1])
        )

    def _atom(self) -> Shape:
        token = self._tokens.popleft()
        if token == "(":
            [shape] = self._until(")")
            return shape
        if token == "{":
            return shapes.fields(self._until("}"))
        if token == "&":
            return shapes.pointer(self._sized())
        if token == "@":
            self._needs.append(self._tokens.popleft())
            return shapes.resource(self._needs[-1])
        if token[0] == '"':
            return shapes.constant(shapes.text(token[1:-1].replace("\\n", "\n")))
        if token[0] not in "-0123456789":
            return self._named(token)
        if self._takes(".."):
            return shapes.span(int(token, 0), int(self._tokens.popleft(), 0))
        return shapes.constant(int(token, 0))

    def _call(self) -> Description:
        name, self._needs, self._makes = self._tokens.popleft(), [], None
        if name not in syscalls.NUMBERS:
            raise ValueError(f"{name} is no system call")
        self._expect("(")
        arguments, returns = tuple(self._until(")")), self._takes("->")
        self._described[name] += 1
        makes = self._tokens.popleft() if returns else self._makes
        variant = f"{name}${self._described[name]}"
        return Description(variant, arguments, tuple(self._needs), makes, returns)

    def statement(self, line: str) -> Iterator[Recipe]:
        tokens = [token for token in TOKEN.findall(line) if token[0] != "#"]
        if "=" in tokens:
            head, body = tokens[: tokens.index("=")], tokens[tokens.index("=") + 1 :]
            self._macros[head[0]] = (head[2::2], body)
        elif tokens:
            self._tokens = deque(tokens)
            calls = [self._call()]
            while self._tokens:
                self._expect(";")
                calls.append(self._call())
            yield tuple(calls)


def read(wanted: Iterable[str]) -> list[Recipe]:
    """All that are described, and one with untyped arguments for each wanted call that is not.

    A shape remembers what it has drawn, so each user reads its own.
    """
    parser, recipes = _Parser(), list[Recipe]()
    for path in sorted(FOLDER.glob("*.txt")):
        for line in re.split(r"\n(?! )", path.read_text()):
            try:
                recipes += parser.statement(line)
            except (ValueError, IndexError, TypeError) as error:
                raise ValueError(f"{path.name}: {error}, in:\n{line}") from error
    alone = {recipe[0].system_call for recipe in recipes if len(recipe) == 1}
    for name in sorted(set(wanted) - alone - NEVER_DRAWN):
        recipes += parser.statement(f"{name}(any, any, any, any, any, any)")
    return recipes
