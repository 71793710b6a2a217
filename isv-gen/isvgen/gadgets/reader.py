"""Reading reports in whichever format they have. Each file is read once, since it may be a pipe."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from isvgen.document import as_document, json_records, names_format, validate
from isvgen.errors import IncompleteAuditError, IsvError
from isvgen.gadgets import audit, kasper, text
from isvgen.gadgets.gadget import Gadget
from isvgen.mistaken import what_it_is
from isvgen.textfile import read_log

MAX_TEXT_BYTES = 64 << 30
MAX_JSON_BYTES = 1 << 30
MAX_GADGETS = 1_000_000
MAX_PASSED_OVER = 50
IS_JSON = re.compile(r"\s*+(?:\{|\[\s*+(?:[{\]]|$))")  # and not the time before a kernel's line


@dataclass
class Reports:
    gadgets: set[Gadget] = field(default_factory=set)
    gaps: list[str] = field(default_factory=list)  # the parts of audits that failed or did not end
    passed_over: list[str] = field(default_factory=list)  # the first lines that may hide a finding
    passed_over_count: int = 0

    def add(self, gadget: Gadget) -> None:
        self.gadgets.add(gadget)
        if len(self.gadgets) > MAX_GADGETS:
            raise IsvError(f"the reports have more than the limit of {MAX_GADGETS:,} findings")

    def pass_over(self, line: str) -> None:
        self.passed_over_count += 1
        if len(self.passed_over) < MAX_PASSED_OVER:
            self.passed_over.append(line)


def report_files(path: Path) -> list[Path]:
    """A folder stands for its audit.json, or else for all below it that is not hidden."""
    if not path.is_dir():
        return [path]
    if (path / "audit.json").exists():
        return [path / "audit.json"]
    inside = (each for each in sorted(path.iterdir()) if not each.name.startswith("."))
    return [file for each in inside for file in report_files(each)]


def _whole(path: Path, chunks: Iterable[str]) -> str:
    kept, size = [], 0
    for chunk in chunks:
        kept.append(chunk)
        if (size := size + len(chunk)) > MAX_JSON_BYTES:
            raise IsvError(f"{path} is larger than the limit of {MAX_JSON_BYTES:,} bytes")
    return "".join(kept)


def _read_json(path: Path, content: str, reports: Reports) -> Iterator[kasper.Document]:
    """Kasper's documents are handed back, since their frames may be in another file."""
    for record in json_records(content, str(path)):
        if names_format(record, audit.FORMAT):
            ours = as_document(record, audit.Audit, audit.VERSION, str(path))
            reports.gaps += [f"{path}: {gap}" for gap in ours.gaps()]
            for gadget in audit.gadgets_of_audit(ours.kernel, ours.findings):
                reports.add(gadget)
        elif isinstance(record, dict) and record.keys() & {"func_offset", "line_info"}:
            yield validate(record, kasper.Document, str(path))
        else:
            raise IsvError(
                f"{path} is JSON, but no audit.json and no export of Kasper's{what_it_is(content)}"
            )


def read_reports(paths: Iterable[Path], *, allow_incomplete: bool = False) -> Reports:
    reports, documents = Reports(), list[kasper.Document]()
    for given in paths:
        if not (files := report_files(given)):
            raise IsvError(f"the folder {given} has no report")
        for path in files:
            chunks = read_log(path, MAX_TEXT_BYTES)
            if not (start := next((chunk for chunk in chunks if chunk.strip()), "")):
                raise IsvError(f"{path} is empty")
            if IS_JSON.match(start):
                documents += _read_json(path, _whole(path, chain([start], chunks)), reports)
            else:
                text.read_lines(path, chain([start], chunks), reports.add, reports.pass_over)
    if documents and all(each.func_offset is None for each in documents):
        raise IsvError("Kasper's `line_infos` has no findings: give its collection `reports` too")
    for gadget in kasper.from_database(documents):
        reports.add(gadget)
    if reports.gaps and not allow_incomplete:
        raise IncompleteAuditError(f"an audit is not complete ({'; '.join(reports.gaps)})")
    return reports


def read_gadgets(paths: Iterable[Path]) -> list[Gadget]:
    """Each one once."""
    return sorted(read_reports(paths).gadgets)
