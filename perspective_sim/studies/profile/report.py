"""profile.json, and its tables."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from pydantic import Field

from perspective_sim.config.reader import Name
from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table
from perspective_sim.studies.profile.attribution import ByCause
from perspective_sim.studies.profile.switches import (
    NAMES,
    Calls,
    Switch,
    shares_by_view,
    tables,
    totals,
)


class Profile(Report):
    FORMAT = "perspective-profile"
    FILE_NAME = "profile.json"

    workload: Name
    command: list[str]
    scheme: Name
    kernel: str  # SHA-256
    rows_shown: int
    cycles: int  # of all cores, in the timed regions
    held: dict[str, dict[str, ByCause]]  # by a kind of name and that name, largest first
    bookkeeping: dict[str, int]  # by function, likewise
    # Only if the kernel has restricted address spaces.
    system_calls: list[Calls] = Field(default_factory=list)
    switches: list[Switch] = Field(default_factory=list)

    def by_cause(self) -> Counter[str]:
        return sum(map(Counter, self.held["function"].values()), Counter[str]())

    def rows(self) -> Iterator[Row]:
        for kind, table in self.held.items():
            for name, causes in table.items():
                for cause, cycles in causes.items():
                    metric = f"held_cycles_{cause.lower().replace(' ', '_')}"
                    yield self.workload, f"{kind} {name}", self.scheme, metric, cycles
        for name, cycles in self.bookkeeping.items():
            yield self.workload, f"function {name}", self.scheme, "bookkeeping_cycles", cycles
        for view, share in shares_by_view(self.system_calls).items():
            yield self.workload, f"container {view}", self.scheme, "without_switch_pct", share
        for kind, name_of in NAMES.items():
            for (name, cause), times in totals(self.switches, name_of).items():
                metric = f"switches_{cause.replace(' ', '_')}"
                yield self.workload, f"{kind} {name}", self.scheme, metric, times

    def _held_table(self, kind: str) -> str:
        overall = self.by_cause()
        causes = [cause for cause, _ in overall.most_common()]
        shown = [*islice(self.held[kind].items(), self.rows_shown)]
        rows = (
            [
                name,
                *(
                    f"{100 * n / overall.total():.1f}" if n else ""
                    for n in (sum(by.values()), *(by.get(cause, 0) for cause in causes))
                ),
            ]
            for name, by in [*shown, *([("all", overall)] if kind == "function" else [])]
        )
        return render_table(f"Held cycles by {kind}, in % of all", [kind, "total", *causes], rows)

    def render(self) -> str:
        spent = sum(self.bookkeeping.values())
        parts = [
            f"{self.workload} under {self.scheme} (engine {self.engine}): {self.cycles:,} cycles, "
            f"{spent:,} of them in bookkeeping.\nInstructions were held for "
            f"{self.by_cause().total():,} cycles. Holds overlap, so that is not the time lost.",
            *(self._held_table(kind) for kind, table in self.held.items() if table),
        ]
        parts += tables(self.system_calls, self.switches, self.rows_shown)
        if spent:
            shown = islice(self.bookkeeping.items(), self.rows_shown)
            rows = ([name, f"{n:,}", f"{100 * n / self.cycles:.2f}"] for name, n in shown)
            headings = ["function", "cycles", "% of all cycles"]
            parts.append(render_table("Bookkeeping, with what it calls", headings, rows))
        return "\n\n".join(parts) + "\n"

    def problems(self) -> Iterator[str]:
        yield from ()
