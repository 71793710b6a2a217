"""study.json: how many gadgets each kind of view blocks, and how much faster one is to audit."""

from collections.abc import Iterator
from statistics import fmean

from pydantic import BaseModel

import isvgen
from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table
from perspective_sim.views.auditor.coverage import Coverage
from perspective_sim.views.auditor.findings import KINDS

VIEWS = ("static", "dynamic", "++")

Counts = dict[str, int]  # by the kind of gadget


class Race(BaseModel):
    """One seed's programs, on the whole kernel and bounded to the view."""

    whole_seconds: float
    whole_gadgets: int
    whole_gadgets_inside: int
    bounded_seconds: float
    bounded_gadgets: int

    def speed_up(self, gadgets_of_whole: int) -> float:
        bounded = self.bounded_gadgets / self.bounded_seconds
        return bounded * self.whole_seconds / max(gadgets_of_whole, 1)


class Studied(BaseModel):
    blocked: dict[str, Counts]  # of the first audit, by view
    blocked_of_second: dict[str, Counts]
    blocked_of_new: dict[str, Counts]  # that only the second audit found
    functions: dict[str, int]
    functions_covered: dict[str, int] = {}  # of those, by the first audit
    races: list[Race]


def _share(blocked: int, found: int) -> float:
    return 100 * blocked / found if found else 100


class GadgetReport(Report):
    FORMAT = "perspective-gadget-study"
    FILE_NAME = "study.json"

    kernel: isvgen.KernelIdentity
    covered: Coverage | None = None  # by the first audit
    found: Counts
    found_by_second: Counts
    new_in_second: Counts
    workloads: dict[str, Studied]

    def _shares(self, studied: Studied, view: str) -> dict[str, float]:
        shares = {kind: _share(studied.blocked[view][kind], self.found[kind]) for kind in KINDS}
        for name, blocked, found in (
            ("second", studied.blocked_of_second, self.found_by_second),
            ("new", studied.blocked_of_new, self.new_in_second),
        ):
            shares[name] = _share(sum(blocked[view].values()), sum(found.values()))
        return shares

    @staticmethod
    def _speed_ups(studied: Studied) -> dict[str, list[float]]:
        return {
            "all": [race.speed_up(race.whole_gadgets) for race in studied.races],
            "inside": [race.speed_up(race.whole_gadgets_inside) for race in studied.races],
        }

    def rows(self) -> Iterator[Row]:
        for name, studied in self.workloads.items():
            for view in VIEWS:
                yield name, "all", view, "functions", studied.functions[view]
                for which, share in self._shares(studied, view).items():
                    yield name, which, view, "gadgets_blocked_pct", share
            for which, ratios in self._speed_ups(studied).items():
                yield name, which, "dynamic", "discovery_speed_up", fmean(ratios)

    def render(self) -> str:
        blocked = (
            [name, view, f"{each.functions[view]:,}"]
            + [f"{share:.1f}" for share in self._shares(each, view).values()]
            for name, each in self.workloads.items()
            for view in VIEWS
        )
        headings = ["workload", "view", "functions", *(f"{k} ({self.found[k]:,})" for k in KINDS)]
        headings.append(f"second audit ({sum(self.found_by_second.values()):,})")
        headings.append(f"only in the second ({sum(self.new_in_second.values()):,})")
        rates = (
            [name, *(f"{fmean(r):.2f} ({min(r):.2f} to {max(r):.2f})" for r in ratios.values())]
            for name, ratios in ((n, self._speed_ups(each)) for n, each in self.workloads.items())
        )
        engine = f"(engine {self.engine})"
        parts = [
            render_table(f"Potential gadgets blocked, in % {engine}", headings, blocked),
            render_table(
                f"Gadgets a CPU second in the dynamic view, against a whole-kernel audit {engine}",
                ["workload", "against all that it finds", "against those inside the view"],
                rates,
            ),
        ]
        return "\n\n".join(parts) + "\n"

    def problems(self) -> Iterator[str]:
        """A study is made of whole audits alone."""
        yield from ()
