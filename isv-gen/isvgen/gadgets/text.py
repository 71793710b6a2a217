"""A report in text. Each line is read for what it is, so a file may mix the formats."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from isvgen.errors import IsvError
from isvgen.gadgets import inspectre, kasper, smatch
from isvgen.gadgets.gadget import Gadget
from isvgen.mistaken import what_it_is
from isvgen.textfile import CHUNK_CHARACTERS, TERMINAL_CODE

FORMATS = "Kasper's, smatch's, InSpectre Gadget's, audit.json, or a list of function names"
SOFT_BREAK_AT = range(70, 77)
KERNEL_TIME = r"\[ *\d+\.\d+\]"
COMMENT = re.compile(rf"\s*#(?! *{KERNEL_TIME})")  # and not a shell's prompt before a kernel's line
NAME = re.compile(r"[A-Za-z_][\w.$]*+(?:\+0x\w+(?:/0x\w+)?)?(?:\(\))?")
AROUND_NAMES = re.compile(r"^(?:[-*•]|\d+[.)]) | \[[\w-]+\]|[,;\"`]")  # a bullet, a module
# Only a finding has one of these.
FINDING = re.compile(
    r"warn\w*:.{0,40}spectre|spectre (?:issue|second half)\.? +['‘]|\*\*\* \w+ report|"  # noqa: RUF001
    r'Covert channel \d|Function Offset:|TransmitterType\.|"func_offset"|"perspective-audit"',
    re.IGNORECASE,
)
MENTIONS_CODE = re.compile(r"[a-z]_+[a-z]|\w\(\)|\.[chS]:\d|spectre|gadget", re.IGNORECASE)
ROUTINE = re.compile(rf"{KERNEL_TIME}|== |\*+ |(?:CHECK|CC|AR|AS|LD) |make\b")


def _lines(chunks: Iterable[str]) -> Iterator[tuple[int, str]]:
    """With their numbers, and without the marks of a quotation in a mail."""
    lines = (
        line
        for chunk in chunks
        for line in TERMINAL_CODE.sub("", chunk).removesuffix("\n").split("\n")
    )
    start = ""  # of a line that a mail broke, as quoted-printable
    for number, line in enumerate(chain(lines, [""]), 1):
        is_broken = len(line) in SOFT_BREAK_AT and line.endswith("=") and not line.endswith("==")
        if is_broken and len(start) < CHUNK_CHARACTERS:
            start += line[:-1]
            continue
        whole, start = start + line, ""
        if bare := whole.replace("\N{NO-BREAK SPACE}", " ").lstrip("> ").rstrip():
            yield number, bare


def _names(line: str) -> list[str] | None:
    """Several on a line must look like functions, and not like words."""
    words = AROUND_NAMES.sub(" ", line.partition("#")[0].strip()).split()
    if all(NAME.fullmatch(w) and (len(words) == 1 or "_" in w or "(" in w) for w in words):
        return words
    return None


def read_lines(
    path: Path,
    chunks: Iterable[str],
    found: Callable[[Gadget], None],
    passed_over: Callable[[str], None],
) -> None:
    """`passed_over` gets the lines that gave no finding, but that a person might take for one."""
    lines = smatch.unwrapped(_lines(chunks))
    of_kasper, of_smatch = kasper.Text(found), smatch.Warnings(found)
    table = inspectre.Table(found, (line for _, line in lines))
    stray = ""  # the first line that is in no format
    for number, line in lines:
        place = f"{path}, line {number}"
        is_comment, names = COMMENT.match(line), _names(line)
        if is_comment or (names and "#" in line):  # a comment may quote anything
            if FINDING.search(line):
                passed_over(f"{place}: {line[:200]}")
            for name in names or ():
                found(Gadget.named(name, [name]))
            continue
        try:
            if of_kasper.take(line.strip()) or of_smatch.take(line) or table.take(line):
                continue
        except csv.Error as error:
            raise IsvError(f"{place} is in a damaged table: {error}") from error
        if names is not None and "#" not in line:
            for name in names:
                found(Gadget.named(name, [name]))
        elif FINDING.search(line):
            raise IsvError(
                f"{place} looks like a finding, but cannot be read as one: {line[:200]!r}. "
                "Mend it, or put # before it"
            )
        else:
            stray = stray or line
            if smatch.SPECTRE.search(line):
                found(Gadget(f"{place}: {line[:200]}", ()))
            elif MENTIONS_CODE.search(line) and not ROUTINE.match(line):
                passed_over(f"{place}: {line[:200]}")
    of_kasper.end()
    if stray and not (of_kasper.was_seen or of_smatch.was_seen or table.was_seen):
        raise IsvError(
            f"{path} is no report ({FORMATS}): it has the line {stray[:80]!r}{what_it_is(stray)}"
        )
