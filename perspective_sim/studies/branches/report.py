"""branches.json, and its tables."""

from collections.abc import Iterator

from pydantic import BaseModel

from perspective_sim.config.reader import Name
from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table
from perspective_sim.studies.branches.sites import KINDS, UNPROTECTED, Kind


class Tally(BaseModel):
    sites: int = 0
    runs: int = 0  # by the workload


class Branches(BaseModel):
    error: str | None = None  # if set, there is nothing else
    code_bytes: int = 0  # of all functions, without the padding between them
    passes: list[str] = []  # the lines of /sys/kernel/lto_passes
    kinds: dict[Kind, dict[str, Tally]] = {}  # each by its hardening
    escaped: dict[Kind, list[str]] = {}  # the unprotected sites of the kinds that it hardens

    def total(self, kind: Kind) -> Tally:
        tallies = self.kinds.get(kind, {}).values()
        return Tally(sites=sum(t.sites for t in tallies), runs=sum(t.runs for t in tallies))

    def unprotected(self, kind: Kind) -> Tally:
        return self.kinds.get(kind, {}).get(UNPROTECTED, Tally())

    def hardens(self, kind: Kind) -> bool:
        """Any kernel has a few sites that follow a fence by chance."""
        return 2 * self.unprotected(kind).sites < self.total(kind).sites


class BranchReport(Report):
    FORMAT = "perspective-branches"
    FILE_NAME = "branches.json"

    workload: Name
    size: Name
    schemes: dict[Name, Branches]

    def rows(self) -> Iterator[Row]:
        for name, found in self.schemes.items():
            if found.error:
                yield self.workload, "all", name, "failed", 1
                continue
            yield self.workload, "all", name, "code_bytes", found.code_bytes
            for kind in KINDS:
                for prefix, tally in (
                    ("", found.total(kind)),
                    ("unprotected_", found.unprotected(kind)),
                ):
                    yield self.workload, kind, name, f"{prefix}sites", tally.sites
                    yield self.workload, kind, name, f"{prefix}runs", tally.runs

    def render(self) -> str:
        rows = (
            [name, kind, hardening, f"{tally.sites:,}", f"{tally.runs:,}"]
            for name, found in self.schemes.items()
            for kind in KINDS
            for hardening, tally in sorted(found.kinds.get(kind, {}).items())
        )
        title = f"Indirect branches and returns, and their runs in {self.workload} ({self.size})"
        lines = [render_table(title, ["scheme", "kind", "hardening", "sites", "runs"], rows)]
        for name, found in self.schemes.items():
            lines += (
                f"{name}: unprotected {k}s: {' '.join(at)}" for k, at in found.escaped.items()
            )
        return "\n".join([*lines, *self.problems()]) + "\n"

    def problems(self) -> Iterator[str]:
        return (f"{name} failed: {s.error}" for name, s in self.schemes.items() if s.error)
