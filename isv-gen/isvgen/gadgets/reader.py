"""Reading a report in whichever format it has."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from isvgen.document import read_document, read_json_records
from isvgen.errors import IsvError
from isvgen.gadgets import audit, inspectre, kasper, smatch
from isvgen.gadgets.gadget import Gadget
from isvgen.textfile import read_log

MAX_TEXT_BYTES = 64 << 30
MAX_JSON_BYTES = 1 << 30
MAX_GADGETS = 1_000_000
IS_JSON = re.compile(r"\{|\[\s*(?:[{\]]|$)")  # and not the time at the start of a kernel's line
IS_OUR_AUDIT = re.compile(rf'"format"\s*:\s*"{audit.FORMAT}"', re.IGNORECASE)
NAME = re.compile(r"[A-Za-z_][\w.$]*(?:\+0x\w+(?:/0x\w+)?)?(?:\(\))?(?: \[[\w-]+\])?")
TERMINAL_CODE = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\0")  # as in a captured console
FORMATS = "Kasper's, smatch's, InSpectre Gadget's, audit.json, or a list of function names"

Parser = Callable[[Iterable[str]], Iterator[Gadget]]
# Each by a line that only it has.
PARSERS: dict[re.Pattern[str], Parser] = {
    kasper.LOG_START: kasper.from_log,
    kasper.REPORT_START: kasper.from_reports,
    smatch.ANY_MESSAGE: smatch.from_warnings,
    inspectre.HEADER: inspectre.from_table,
}


def _lines(path: Path) -> Iterator[str]:
    for chunk in read_log(path, MAX_TEXT_BYTES):
        lines = TERMINAL_CODE.sub("", chunk).split("\n")
        yield from (line.strip(" ") for line in lines if line.strip())


def _from_names(path: Path) -> Iterator[Gadget]:
    for line in _lines(path):
        if name := line.partition("#")[0].strip():
            if not NAME.fullmatch(name):
                raise IsvError(f"{path} is no report ({FORMATS}): it has the line {line[:80]!r}")
            yield Gadget.named(name, [name])


def _from_text(path: Path) -> Iterator[Gadget]:
    parsers = (p for line in _lines(path) for sign, p in PARSERS.items() if sign.search(line))
    return parse(_lines(path)) if (parse := next(parsers, None)) else _from_names(path)


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if (path / "audit.json").is_file():
            yield path / "audit.json"
        else:
            yield from sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]


def _read(paths: Iterable[Path]) -> Iterator[Gadget]:
    documents = []
    for path in _files(paths):
        if not (start := next((c.lstrip() for c in read_log(path, MAX_TEXT_BYTES)), "")):
            raise IsvError(f"{path} is empty")
        if not IS_JSON.match(start):
            try:
                yield from _from_text(path)
            except csv.Error as error:
                raise IsvError(f"{path} is a damaged table: {error}") from error
        elif IS_OUR_AUDIT.search(start):
            ours = read_document(path, audit.Audit, audit.FORMAT, audit.VERSION, MAX_JSON_BYTES)
            yield from audit.gadgets_of_audit(ours.kernel, ours.findings)
        else:
            records = read_json_records(path, kasper.Document, MAX_JSON_BYTES)
            if any(each.func_offset is None and each.line_info is None for each in records):
                raise IsvError(f"{path} is JSON, but no audit.json and no export of Kasper's")
            documents += records
    yield from kasper.from_database(documents)


def read_gadgets(paths: Iterable[Path]) -> list[Gadget]:
    """Each one once. A folder stands for its audit.json, or else for all of its files."""
    found = set()
    for gadget in _read(paths):
        found.add(gadget)
        if len(found) > MAX_GADGETS:
            raise IsvError(f"the reports have more than the limit of {MAX_GADGETS:,} findings")
    return sorted(found)
