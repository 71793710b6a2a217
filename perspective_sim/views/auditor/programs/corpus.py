"""Reads the programs that a user gives: an audit's corpus, or syzkaller's."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from isvgen import syscalls, textfile
from perspective_sim.errors import InputError
from perspective_sim.views.auditor.programs import database, syntax
from perspective_sim.views.auditor.programs.encoding import TooLarge, encode
from perspective_sim.views.auditor.programs.fuzzer import CLOSE_ALL
from perspective_sim.views.auditor.programs.layouts import Layer
from perspective_sim.views.auditor.programs.program import Call, Pointer, Program
from perspective_sim.views.auditor.programs.writing import SEPARATOR

FILE_NAME = "corpus.txt"  # in an audit's folder
DATABASE_NAME = "corpus.db"  # in syzkaller's
MOST_BYTES = 256 << 20  # of text, in all
MOST_LAID_OUT_BYTES = 1 << 30
MOST_PROGRAMS = 200_000
MOST_LINE_CHARACTERS = 4 << 20
HERE = -100  # AT_FDCWD
PEER_OF_TERMINAL = 0x5441


def _path_in(call: Call, index: int) -> bytes:
    given = call.arguments[index] if index < len(call.arguments) else 0
    parts = given.parts if isinstance(given, Pointer) else ()
    return parts[0] if parts and isinstance(parts[0], bytes) else b"\0"


def _unwrapped(call: Call) -> Call:
    """The system call that one of syzkaller's own stands for, if one does."""
    first, second, third = (*call.arguments, 0, 0, 0)[:3]
    match call.system_call:
        case "syz_open_procfs":
            path = b"/proc/self/" + _path_in(call, 1)
            return Call("openat", (HERE, Pointer((path,)), 0), call.result)
        case "syz_open_dev" if isinstance(first, Pointer):
            path = _path_in(call, 0).replace(b"#", b"0")
            return Call("openat", (HERE, Pointer((path,)), third), call.result)
        case "syz_open_pts":
            return Call("ioctl", (first, PEER_OF_TERMINAL, second), call.result)
        case "syz_init_net_socket" | "syz_pidfd_open" | "syz_clone3":
            return replace(call, name=call.name.removeprefix("syz_").removeprefix("init_net_"))
    return call


@dataclass
class Corpus:
    programs: list[Program] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # calls, by name
    guessed: int = 0  # calls in which the sizes of some fields are a guess
    too_large: int = 0  # programs

    def notes(self) -> Iterator[str]:
        if self.skipped:
            names = ", ".join(name for name, _ in self.skipped.most_common(5))
            total = self.skipped.total()
            yield f"Calls left out, as the audited code lacks them: {total:,}, such as {names}."
        if self.guessed:
            yield f"Calls in which the sizes of some fields are a guess: {self.guessed:,}."
        if self.too_large:
            yield f"Programs left out, as the guest has no room for them: {self.too_large:,}."


class _Reader:
    def __init__(self, allowed: Collection[str]) -> None:
        self.corpus, self.room = Corpus(), MOST_BYTES
        self._allowed = set(allowed) & set(syscalls.NUMBERS)
        self._seen = self._laid_out = 0

    def _add(self, lines: Sequence[syntax.Line], where: str) -> None:
        layer, calls, self._seen = Layer(), list[Call](), self._seen + bool(lines)
        try:
            for line in lines:
                call = _unwrapped(layer.call(line))
                if call.system_call in self._allowed or call == CLOSE_ALL:
                    calls.append(call)
                    self.corpus.guessed += layer.guessed
                else:
                    self.corpus.skipped[line.name.partition("$")[0]] += 1
            encode(tuple(calls))
            self.corpus.programs += [tuple(calls)] if calls else []
        except TooLarge:
            self.corpus.too_large += 1
        self._laid_out += layer.size
        if self._seen > MOST_PROGRAMS or self._laid_out > MOST_LAID_OUT_BYTES:
            raise InputError(
                f"{where}: the corpus is past the limit of {MOST_PROGRAMS:,} programs, "
                f"or of {MOST_LAID_OUT_BYTES:,} bytes in their buffers"
            )

    def _text(self, text: str, where: str) -> None:
        lines: list[syntax.Line] = []
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if re.fullmatch(rf"{SEPARATOR}\s+\d+", line):
                self._add(lines, where)
                lines = []
            elif len(line) > MOST_LINE_CHARACTERS:
                raise InputError(
                    f"{where}, line {number} has over {MOST_LINE_CHARACTERS:,} characters"
                )
            elif line and line[0] != "#":
                try:
                    lines.append(syntax.parse(line))
                except ValueError as error:
                    raise InputError(f"{where}, line {number}: {error}") from error
        self._add(lines, where)

    def file(self, path: Path) -> None:
        with textfile.as_file(path, MOST_BYTES) as plain:
            data = b"".join(textfile.blocks_of(plain, MOST_BYTES))
            if not data.startswith(database.MAGIC):
                texts = {str(path): textfile.read_text(plain, MOST_BYTES)}
            else:
                try:
                    found = database.records(data, MOST_BYTES).items()
                except ValueError as error:
                    raise InputError(f"{path} is no whole {DATABASE_NAME}: {error}") from error
                texts = {f"{path}, record {key!r}": v.decode(errors="replace") for key, v in found}
        self.room -= sum(map(len, texts.values()))
        if self.room < 0:
            raise InputError(f"{path}: the corpus is past the limit of {MOST_BYTES:,} bytes")
        for where, text in texts.items():
            self._text(text, where)


def _files_of(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if own := [path / name for name in (FILE_NAME, DATABASE_NAME) if (path / name).is_file()]:
        return own
    below = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [f for f in below if not any(part[0] == "." for part in f.relative_to(path).parts)]


def read(paths: Sequence[Path], allowed: Collection[str]) -> Corpus:
    """With only the `allowed` system calls. It is an error if no program is left."""
    reader = _Reader(allowed)
    for file in (file for path in paths for file in _files_of(path)):
        reader.file(file)
    if not reader.corpus.programs:
        names = ", ".join(map(str, paths))
        raise InputError(" ".join([f"{names} has no program to run.", *reader.corpus.notes()]))
    return reader.corpus
