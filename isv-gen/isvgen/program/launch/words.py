"""The shell's expansions: what a word of a script may become."""

import glob
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from isvgen.program.launch.state import UNKNOWN, State, Values, Words, after, joined
from isvgen.root import Root

DEFAULTS = (":-", "-", ":=", "=")
ALTERNATES = (":+", "+")
CHECKS = (":?", "?")


class Piece(NamedTuple):
    text: str
    quoted: bool  # so neither split nor matched against files


Pieces = tuple[Piece, ...]
BREAK = Piece(" ", quoted=False)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _bare(text: str) -> Pieces:
    parts = re.split(r"\\(.)", text.replace("\\\n", ""))
    return tuple(Piece(part, quoted=bool(index % 2)) for index, part in enumerate(parts) if part)


def _in_quotes(text: bytes) -> Pieces:
    unescaped = re.sub(r'\\(?:\n|([$`"\\]))', r"\1", text.decode(errors="replace"))
    return (Piece(unescaped, quoted=True),) if unescaped else ()


def _split(pieces: Pieces) -> list[list[Piece]]:
    fields: list[list[Piece]] = [[]]
    for piece in pieces:
        parts = [piece.text] if piece.quoted else re.split(r"[ \t\n]+", piece.text)
        for index, part in enumerate(parts):
            fields += [[]] if index else []
            fields[-1] += [Piece(part, piece.quoted)] if part or piece.quoted else []
    return [field for field in fields if field]


class Expander:
    """Each method gives all the alternatives. What is not modelled becomes UNKNOWN."""

    def __init__(self, root: Root, state: State) -> None:
        self._root, self._state = root, state

    def command(self, nodes: Sequence[Node]) -> list[Words]:
        return joined([self._words(node) for node in nodes])

    def value(self, nodes: Sequence[Node]) -> list[str]:
        """As on the right of an assignment."""
        choices = joined([self._pieces(node, quoted=False) for node in nodes])
        return ["".join(piece.text for piece in pieces) for pieces in choices]

    def _words(self, node: Node) -> Iterator[Words]:
        for pieces in self._pieces(node, quoted=False):
            yield from joined([self._matches(field) for field in _split(pieces)])

    def _matches(self, field: list[Piece]) -> list[Words]:
        word = "".join(piece.text for piece in field)
        if not any(re.search(r"[*?]|\[.+\]", p.text) for p in field if not p.quoted):
            return [(word,)]
        pattern = "".join(glob.escape(p.text) if p.quoted else p.text for p in field)
        choices: list[Words] = []
        for folder in ["/"] if word.startswith("/") else self._state.texts("PWD"):
            start = "" if word.startswith("/") else posixpath.join(folder, "")
            paths = self._root.glob(glob.escape(start) + pattern)
            choices.append(tuple(path.removeprefix(start) for path in paths) or (word,))
        return choices

    def _pieces(self, node: Node, *, quoted: bool) -> list[Pieces]:
        text = text_of(node)
        match node.type:
            case "word" | "number" | "variable_name" | "$" | "==" | "=~" if "`" not in text:
                return [_in_quotes(text.encode()) if quoted else _bare(text)]
            case "raw_string":
                return [(Piece(text if quoted else text[1:-1], quoted=True),)]
            case "string":
                return self._string(node)
            case "concatenation" | "command_name":
                return joined([self._pieces(child, quoted=quoted) for child in node.children])
            case "simple_expansion" | "expansion":
                return self._parameter(node, quoted=quoted)
            case "command_substitution":
                return [(Piece(output, quoted),) for output in self._output(node)]
        return [(Piece(UNKNOWN, quoted),)]

    def _string(self, node: Node) -> list[Pieces]:
        source, position = node.text or b"", 1
        choices: list[list[Pieces]] = []
        for child in node.named_children:
            if child.type != "string_content":
                # The parser counts the blanks before an expansion as part of it.
                start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
                choices += [[_in_quotes(source[position:start])], self._pieces(child, quoted=True)]
                position = child.end_byte - node.start_byte
        choices.append([_in_quotes(source[position:-1])])
        nothing = () if source in (b'"$@"', b'"${@}"') else (Piece("", quoted=True),)
        return [pieces or nothing for pieces in joined(choices)]

    def _parameter(self, node: Node, *, quoted: bool) -> list[Pieces]:
        inside = node.children[1:-1] if node.type == "expansion" else node.children[1:]
        if not inside or not inside[0].type.endswith("variable_name"):
            return [(Piece(UNKNOWN, quoted),)]
        name, operator = text_of(inside[0]), inside[1].type if inside[1:] else ""
        if name in ("@", "*") and not operator:
            return [self._spread(words, name, quoted=quoted) for words in self._arguments()]
        if operator and operator not in DEFAULTS + ALTERNATES + CHECKS:
            return [(Piece(UNKNOWN, quoted),)]
        other = joined([self._pieces(part, quoted=quoted) for part in inside[2:]])
        choices: list[Pieces] = []
        for value in sorted(self._values(name), key=repr):
            missing = value is None or (not value and operator.startswith(":"))
            if operator in ALTERNATES:
                choices += [(), *other]
            elif operator in DEFAULTS and missing:
                choices += other
            else:
                choices.append((Piece(UNKNOWN if value is None else value, quoted),))
        return choices

    def _arguments(self) -> list[Words]:
        return sorted(self._state.arguments)

    def _spread(self, words: Words, name: str, *, quoted: bool) -> Pieces:
        between = Piece(" ", quoted=True) if quoted and name == "*" else BREAK
        return tuple(piece for word in words for piece in (between, Piece(word, quoted)))[1:]

    def _values(self, name: str) -> Values:
        if name in ("@", "*"):
            return frozenset(" ".join(words) or None for words in self._arguments())
        if name.isdecimal() and name != "0":
            rests = (after(words, int(name[:9]) - 1) for words in self._arguments())
            return frozenset(rest[0] if rest else None for rest in rests)
        return self._state.values(name)

    def _output(self, substitution: Node) -> Iterator[str]:
        """Known for the few commands with which scripts find their own files."""
        match substitution.named_children:
            case [command] if command.type == "command":
                for words in self.command(command.named_children):
                    yield from self._printed_by(tuple(word for word in words if word != "--"))
            case _:
                yield UNKNOWN

    def _printed_by(self, words: Words) -> Iterator[str]:
        match words:
            case _ if any(UNKNOWN in word for word in words):
                yield UNKNOWN
            case ("pwd",):
                yield from self._state.texts("PWD")
            case ("dirname", path):
                yield posixpath.dirname(path.rstrip("/") or "/") or "."
            case ("realpath", path) | ("readlink", "-f", path):
                yield from (self._root.resolve(p) or UNKNOWN for p in self._state.absolute(path))
            case ("which", name) | ("command", "-v", name):
                yield from (path or UNKNOWN for path in find(self._root, name, self._state))
            case _:
                yield UNKNOWN


def find(root: Root, name: str, state: State) -> list[str | None]:
    """The file for each PATH and working folder: nothing where there is none, or we cannot tell."""
    found = []
    for path in state.texts("PATH"):
        folders = path.partition(UNKNOWN)[0].split(":")
        known = folders[:-1] if UNKNOWN in path else folders
        found += [root.search(name, known, folder) for folder in state.texts("PWD")]
    return list(dict.fromkeys(found))
