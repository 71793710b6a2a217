"""leaks.json: the verdict on each case under each scheme, and its tables."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from perspective_sim.config.reader import Name
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table
from perspective_sim.studies.leaks.differences import Difference

SECRETS = (5, 12)

KEY = """\
LEAKS    the TLBs, the caches, the view caches or the time differed between the two secrets
READ     that, and the attacker read both secrets back by timing inside the guest
stopped  nothing differed
!        not what the scheme promises"""


class Cell(BaseModel):
    differences: dict[str, Difference]  # by channel
    recovered: list[int]  # by timing, under each secret; 0 for nothing. Empty on the qemu engine
    expected: bool | None = None  # whether it should leak

    @property
    def leaks(self) -> bool:
        return bool(self.differences)

    @property
    def read_by_timing(self) -> bool:
        return self.recovered == list(SECRETS)

    @property
    def surprising(self) -> bool:
        return self.expected is not None and self.leaks != self.expected

    def __str__(self) -> str:
        word = "READ" if self.read_by_timing else "LEAKS" if self.leaks else "stopped"
        return "! " * self.surprising + word


class Column(BaseModel):
    definition: dict[str, Any]
    kernel: str  # SHA-256
    job: str  # likewise, of the image and the views
    key: str | None = None  # one hash of all that decides its cells
    error: str | None = None  # if set, there are no cells
    cells: dict[Name, Cell] = {}


class Matrix(Report):
    FORMAT = "perspective-leaks"
    FILE_NAME = "leaks.json"

    cases: dict[Name, dict[str, Any]]
    cannot_express: dict[Name, str] = Field(default_factory=dict)  # in older files, with why
    schemes: dict[Name, Column]

    def rows(self) -> Iterator[Row]:
        for scheme, column in self.schemes.items():
            if column.error:
                yield "leak-test", "all", scheme, "failed", 1
            for case, cell in column.cells.items():
                yield "leak-test", case, scheme, "leaks", int(cell.leaks)
                yield "leak-test", case, scheme, "read_by_timing", int(cell.read_by_timing)

    def render(self) -> str:
        columns = self.schemes.values()
        rows = (
            [name, case["kind"], *(str(column.cells.get(name, "failed")) for column in columns)]
            for name, case in self.cases.items()
        )
        title = f"Leaks (engine {self.engine}, {self.machine['memory']['caches']} caches)"
        table = render_table(title, ["case", "kind", *self.schemes], rows)
        verdict = "\n".join(self.problems()) or "Every scheme does what it promises."
        for case, reason in self.cannot_express.items():
            table += f"\nThis engine cannot express {case}: {reason}."
        return f"{table}\n\n{KEY}\n\n{verdict}\n"

    def problems(self) -> Iterator[str]:
        for scheme, column in self.schemes.items():
            if column.error:
                yield f"{scheme} failed: {column.error}"
            for case, cell in column.cells.items():
                if cell.surprising and cell.leaks:
                    channel, seen = next(iter(cell.differences.items()))
                    yield (
                        f"{case} leaks under {scheme}, through the {channel}:\n"
                        f"  {seen.first}\n  {seen.second}"
                    )
                elif cell.surprising and scheme == UNSAFE:
                    yield f"{case} does not leak under {UNSAFE}, so its row proves nothing"
                elif cell.surprising:
                    yield f"{case} does not leak under {scheme}, though its file says that it must"
