"""audit.json, and its tables."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

import isvgen
from isvgen.gadgets import audit
from isvgen.gadgets.audit import Site
from perspective_sim.files import write_whole
from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table
from perspective_sim.views.auditor import sarif
from perspective_sim.views.auditor.findings import KINDS, Finding

FUNCTIONS_SHOWN = 20


class Effort(BaseModel):
    error: str | None
    wrong_paths: int
    instructions: int
    host_seconds: float
    gadgets: int


class AuditReport(Report):
    FORMAT = audit.FORMAT
    VERSION = audit.VERSION
    FILE_NAME = "audit.json"

    kernel: isvgen.KernelIdentity
    bounded_to: str | None  # a view's origin
    drivers: dict[str, Effort]
    unfinished: list[str]  # drivers that an interruption stopped
    findings: list[Finding]

    def rows(self) -> Iterator[Row]:
        for name, effort in self.drivers.items():
            figures = {"failed": 1} if effort.error else effort.model_dump(exclude={"error"})
            yield from (("audit", name, "all", metric, n) for metric, n in figures.items())
        counts = Counter[str](finding.kind for finding in self.findings)
        yield from (("audit", "all", "all", f"gadgets_{kind}", counts[kind]) for kind in KINDS)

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

    def render(self) -> str:
        rows = (
            [name, *(["failed"] if e.error else (f"{n:,}" for n in figures))]
            for name, e in self.drivers.items()
            for figures in [(e.instructions, e.wrong_paths, e.gadgets)]
        )
        headings = ["driver", "kernel instructions", "wrong paths", "gadgets"]
        effort = render_table(f"Audited (engine {self.engine})", headings, rows)
        return "\n\n".join([effort, self._functions(), *self.problems()]) + "\n"

    def problems(self) -> Iterator[str]:
        yield from (f"{name} failed: {e.error}" for name, e in self.drivers.items() if e.error)
        if self.unfinished:
            yield f"Not finished: {', '.join(self.unfinished)}. The same command goes on from here."

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_whole(folder / "audit.sarif", sarif.dumps(self.findings, list(self.problems())))
