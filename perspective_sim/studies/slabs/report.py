"""slabs.json, and its table."""

from collections.abc import Iterator

from pydantic import BaseModel

from perspective_sim.config.reader import Name
from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table

COLUMNS = {
    "stock_utilisation_pct": ("in use, stock %", ".2f"),
    "secure_utilisation_pct": ("in use, secure %", ".2f"),
    "utilisation_lost_points": ("points lost", ".2f"),
    "more_memory_pct": ("more slab memory, %", ".1f"),
    "frees": ("frees", ",.0f"),
    "reassigned_pct": ("pages reassigned, % of frees", ".3f"),
}


class Usage(BaseModel):
    """Means over the samples."""

    samples: int = 0
    bytes_in_use: float = 0
    bytes_in_all: float = 0

    @property
    def utilisation_pct(self) -> float:
        return 100 * self.bytes_in_use / self.bytes_in_all


class Slabs(BaseModel):
    error: str | None = None  # if set, there is nothing else
    stock: Usage = Usage()
    secure: Usage = Usage()
    frees: int = 0  # of the container's objects
    pages_reassigned: int = 0

    def figures(self) -> dict[str, float]:
        if self.error:
            return {"failed": 1}
        stock, secure = self.stock.utilisation_pct, self.secure.utilisation_pct
        more = 100 * (self.secure.bytes_in_all / self.stock.bytes_in_all - 1)
        reassigned = 100 * self.pages_reassigned / self.frees
        values = (stock, secure, stock - secure, more, self.frees, reassigned)
        return dict(zip(COLUMNS, values, strict=True))


class SlabReport(Report):
    FORMAT = "perspective-slabs"
    FILE_NAME = "slabs.json"

    size: Name
    workloads: dict[Name, Slabs]

    def rows(self) -> Iterator[Row]:
        for workload, slabs in self.workloads.items():
            for metric, value in slabs.figures().items():
                yield workload, "all", "perspective", metric, value

    def render(self) -> str:
        rows = (
            [
                name,
                *(
                    "failed" if slabs.error else format(slabs.figures()[metric], style)
                    for metric, (_, style) in COLUMNS.items()
                ),
            ]
            for name, slabs in self.workloads.items()
        )
        headings = ["workload", *(heading for heading, _ in COLUMNS.values())]
        table = render_table(f"The guest's slabs (size {self.size})", headings, rows)
        return "\n".join([table, *self.problems()]) + "\n"

    def problems(self) -> Iterator[str]:
        return (f"{name} failed: {s.error}" for name, s in self.workloads.items() if s.error)
