"""Kasper's console logs, its text reports, and its database as `mongoexport` writes it."""

import re
from collections.abc import Iterable, Iterator

from pydantic import BaseModel, Field

from isvgen.gadgets.gadget import Gadget

# The log calls them MDS, CC and PC. Its KASAN reports are accesses that nobody controls.
KINDS = {"MDS": "MDS", "CC": "cache", "CACHE": "cache", "PC": "port", "PORT": "port"}
LOG_START = re.compile(r"\*\*\* (\w+) report with .*in_spec = (\w+)", re.IGNORECASE)
LOG_SITE = re.compile(r"BUG: KASAN: \S+ in ([^\s(]+)", re.IGNORECASE)
REPORT_START = re.compile(r"== Covert channel \d+: (\w+)", re.IGNORECASE)
REPORT_SITE = "== function offset:"


def from_log(lines: Iterable[str]) -> Iterator[Gadget]:
    kind = None
    for line in lines:
        if start := LOG_START.search(line):
            if kind:
                yield Gadget(f"{kind} report that was cut off", ())
            kind = KINDS.get(start[1].upper()) if start[2].lower() == "true" else None
        elif kind and (site := LOG_SITE.search(line)):
            yield Gadget.named(f"{kind} at {site[1]}", [site[1]])
            kind = None
    if kind:
        yield Gadget(f"{kind} report that was cut off", ())


def from_reports(lines: Iterable[str]) -> Iterator[Gadget]:
    """The site is a symbol, or a line "NAME (FILE:LINE)" for each frame, from the innermost."""
    kind, frames = None, None
    for line in (*lines, "=="):
        if frames is not None and line.startswith("=="):
            if kind:
                yield Gadget.named(f"{kind} at {' in '.join(frames)}", frames)
            frames = None
        if start := REPORT_START.match(line):
            kind = KINDS.get(start[1].upper())
        elif line.lower().startswith(REPORT_SITE):
            frames = list(filter(None, [line[len(REPORT_SITE) :].strip()]))
        elif frames is not None:
            frames.append(line)


class _Key(BaseModel):
    report_type: str = ""


class Document(_Key):
    """Of the collection `reports`, or of `line_infos`, which has the frames of each site."""

    key: _Key | str = Field(default=_Key(), alias="_id")
    func_offset: str | None = None
    line_info: list[list[object]] | str | None = None


def from_database(documents: list[Document]) -> Iterator[Gadget]:
    frames = {
        each.key: [str(frame[0]) for frame in each.line_info if frame]
        for each in documents
        if isinstance(each.key, str) and isinstance(each.line_info, list)
    }
    for each in documents:
        kind = each.report_type or (each.key.report_type if isinstance(each.key, _Key) else "")
        if (site := each.func_offset) is not None and kind.upper() in KINDS:
            yield Gadget.named(f"{KINDS[kind.upper()]} at {site}", frames.get(site) or [site])
