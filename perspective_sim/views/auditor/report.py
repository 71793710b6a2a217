"""audit.json, and its tables."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, Field

import isvgen
from isvgen.gadgets import audit
from isvgen.gadgets.audit import Site
from perspective_sim.files import write_whole
from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table
from perspective_sim.views.auditor import sarif
from perspective_sim.views.auditor.coverage import Coverage
from perspective_sim.views.auditor.findings import KINDS, Finding
from perspective_sim.views.auditor.programs import corpus, writing
from perspective_sim.views.auditor.session import Calls

FUNCTIONS_SHOWN = LOADS_SHOWN = 20


class Effort(BaseModel):
    error: str | None
    wrong_paths: int
    instructions: int
    host_seconds: float
    gadgets: int
    covered: Coverage | None = None
    calls: Calls | None = None

    def figures(self) -> dict[str, float]:
        if self.error:
            return {"failed": 1}
        figures = self.model_dump(exclude={"error", "covered", "calls"}) | _metrics(self.covered)
        if calls := self.calls:
            figures |= {"programs": calls.programs, "calls": calls.made}
            figures |= {"calls_succeeded": calls.succeeded}
        return figures


def _metrics(covered: Coverage | None) -> dict[str, int]:
    return {f"{what}_covered": count for what, count in covered or ()}


def _cells(covered: Coverage | None) -> list[str]:
    return [f"{count:,}" for _, count in covered] if covered else ["-", "-"]


class AuditReport(Report):
    FORMAT = audit.FORMAT
    VERSION = audit.VERSION
    FILE_NAME = "audit.json"

    kernel: isvgen.KernelIdentity
    bounded_to: str | None  # a view's origin
    drivers: dict[str, Effort]
    unfinished: list[str]  # drivers that an interruption stopped
    covered: Coverage | None = None  # by all the drivers
    findings: list[Finding]
    notes: list[str] = Field(default_factory=list)  # on the corpus that was given
    programs: list[str] = Field(default_factory=list, exclude=True)  # the corpus that it leaves

    def rows(self) -> Iterator[Row]:
        for name, effort in self.drivers.items():
            yield from (("audit", name, "all", *pair) for pair in effort.figures().items())
        yield from (("audit", "all", "all", *pair) for pair in _metrics(self.covered).items())
        counts = Counter[str](finding.kind for finding in self.findings)
        yield from (("audit", "all", "all", f"gadgets_{kind}", counts[kind]) for kind in KINDS)

    def _highest(self) -> list[str]:
        by_load: dict[int, list[Finding]] = {}
        for finding in (each for each in self.findings if each.bits):
            by_load.setdefault(finding.load.offset, []).append(finding)

        def row(found: list[Finding]) -> list[str]:
            first, confirmed = found[0], {each.kind for each in found if each.confirmed}
            source = "".join(f"{frame.file}:{frame.line}" for frame in first.load.frames[:1])
            kinds = ", ".join(kind for kind in KINDS if kind in confirmed) or "-"
            return [first.id, first.load.symbol, source, kinds, str(first.bits)]

        confirmed = sum(any(each.confirmed for each in found) for found in by_load.values())
        title = (
            f"Loads by how many bits of their address the user controls: {len(by_load):,} have "
            f"some, and {confirmed:,} are confirmed (engine {self.engine})"
        )
        rows = list(map(row, by_load.values()))[:LOADS_SHOWN]
        headings = ["finding", "load", "source", "confirmed as", "bits"]
        return [render_table(title, headings, rows, text_columns=4)] if rows else []

    def _functions(self) -> str:
        def function(site: Site) -> str:
            return site.symbol.partition("+")[0]

        totals = Counter(function(finding.load) for finding in self.findings)
        counts = Counter[tuple[str, str]]((function(f.load), f.kind) for f in self.findings)
        rows = [[f, *(str(counts[f, k]) for k in KINDS)] for f, _ in totals.most_common()]
        whole = [str(sum(each.kind == kind for each in self.findings)) for kind in KINDS]
        rows = [*rows[:FUNCTIONS_SHOWN], [f"all {len(totals):,} functions", *whole]]
        title = f"Potential gadgets in {self.bounded_to or 'the whole kernel'}"
        return render_table(f"{title} (engine {self.engine})", ["function", *KINDS], rows)

    def _efforts(self) -> str:
        def cells(effort: Effort) -> list[str]:
            counts = (effort.instructions, effort.wrong_paths, effort.gadgets)
            return [*_cells(effort.covered), *(f"{count:,}" for count in counts)]

        rows = [[name, *(["failed"] if e.error else cells(e))] for name, e in self.drivers.items()]
        rows.append(["all", *_cells(self.covered), "", "", f"{len(self.findings):,}"])
        headings = ["driver", "functions", "branches", "kernel instructions", "wrong paths"]
        return render_table(f"Audited (engine {self.engine})", [*headings, "gadgets"], rows)

    def render(self) -> str:
        tables = [self._efforts(), self._functions(), *self._highest()]
        return "\n\n".join([*tables, *self.notes, *self.problems()]) + "\n"

    def problems(self) -> Iterator[str]:
        yield from (f"{name} failed: {e.error}" for name, e in self.drivers.items() if e.error)
        if self.unfinished:
            yield f"Not finished: {', '.join(self.unfinished)}. The same command goes on from here."

    def save(self, folder: Path) -> None:
        if self.programs:
            write_whole(folder / corpus.FILE_NAME, writing.file_of(self.programs))
        super().save(folder)
        write_whole(folder / "audit.sarif", sarif.dumps(self.findings, list(self.problems())))
