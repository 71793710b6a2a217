"""cacti.json, and its table."""

from collections.abc import Iterator

from pydantic import BaseModel

from perspective_sim.build import cacti
from perspective_sim.config.machine import Machine
from perspective_sim.config.reader import Name
from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table
from perspective_sim.studies.area import arrays
from perspective_sim.studies.area.arrays import Array
from perspective_sim.studies.area.estimate import Cost, cost_of

PUBLISHED_NODE_NM = 22
PUBLISHED = {
    "isv": Cost(area_mm2=0.0025, access_ps=115, read_pj=1.29, leakage_mw=0.79),
    "dsv": Cost(area_mm2=0.0024, access_ps=114, read_pj=1.21, leakage_mw=0.78),
}
COLUMNS = {
    "entries": ("entries", "d"),
    "ways": ("ways", "d"),
    "entry_bits": ("bits an entry", "d"),
    "area_mm2": ("area, mm2", ".4f"),
    "access_ps": ("access, ps", ".0f"),
    "read_pj": ("read, pJ", ".2f"),
    "leakage_mw": ("leakage, mW", ".2f"),
}


class Estimate(BaseModel):
    cache: Name
    source: Name  # "configured", "paper-geometry" or "paper-published"
    array: Array
    cost: Cost

    def figures(self) -> dict[str, float]:
        return self.array.model_dump() | self.cost.model_dump()


class AreaReport(Report):
    FORMAT = "perspective-cacti"
    FILE_NAME = "cacti.json"

    node_nm: int
    estimates: list[Estimate]

    def rows(self) -> Iterator[Row]:
        for each in self.estimates:
            for metric, value in each.figures().items():
                yield "cacti", each.cache, each.source, metric, value

    def render(self) -> str:
        rows = (
            [e.cache.upper(), e.source, *(format(e.figures()[k], c[1]) for k, c in COLUMNS.items())]
            for e in self.estimates
        )
        title = f"One core's view caches at {self.node_nm} nm (CACTI {self.engine_version})"
        headings = ["cache", "", *(heading for heading, _ in COLUMNS.values())]
        return render_table(title, headings, rows, text_columns=2) + "\n"

    def problems(self) -> Iterator[str]:
        yield from ()


def estimate(machine: Machine, node_nm: int = PUBLISHED_NODE_NM) -> AreaReport:
    estimates = []
    for cache, ours in arrays.configured(machine.hardware).items():
        theirs = arrays.PAPER[cache]
        found = [
            ("configured", ours, cost_of(ours, node_nm)),
            ("paper-geometry", theirs, cost_of(theirs, node_nm)),
        ]
        if node_nm == PUBLISHED_NODE_NM:
            found.append(("paper-published", theirs, PUBLISHED[cache]))
        estimates += [Estimate(cache=cache, source=s, array=a, cost=c) for s, a, c in found]
    return AreaReport(
        engine="cacti",
        engine_version=cacti.VERSION,
        machine=machine.model_dump(),
        node_nm=node_nm,
        estimates=estimates,
    )
