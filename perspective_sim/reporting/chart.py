"""A figure of the report, as a table with a way to draw it."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from perspective_sim.results.repeats import Estimate

Cell = Estimate | float | str | None
FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")


def _as_text(word: str) -> str:
    return f"'{word}" if word.startswith(FORMULA_MARKS) else word


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    title: str
    caption: str
    rows_are: str
    cells: Mapping[str, Mapping[str, Cell]]  # by row and column
    drawing: Literal["bars", "stacked", "lines"] | None = None
    unit: str = ""
    style: str = ".1f"
    paper: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # likewise
    keyed: Sequence[str] = ()  # columns that look the same in every chart

    @property
    def rows(self) -> list[str]:
        return [
            name for name, row in self.cells.items() if any(c is not None for c in row.values())
        ]

    @property
    def columns(self) -> list[str]:
        filled = (name for row in self.cells.values() for name, c in row.items() if c is not None)
        return list(dict.fromkeys(filled))

    def look_of(self, column: str) -> int:
        """Which colour, hatch and marker the column gets. No two of a chart get the same."""
        if column in self.keyed:
            return self.keyed.index(column)
        taken = {self.keyed.index(each) for each in self.columns if each in self.keyed}
        others = [each for each in self.columns if each not in self.keyed]
        free = [look for look in range(len(self.columns)) if look not in taken]
        return free[others.index(column)]

    def number(self, row: str, column: str) -> Estimate | None:
        cell = self.cells[row].get(column)
        return None if cell is None or isinstance(cell, str) else _estimate(cell)

    def text(self, row: str, column: str) -> str:
        cell = self.cells[row].get(column)
        return "" if cell is None else cell if isinstance(cell, str) else format(cell, self.style)

    def of_paper(self, row: str, column: str) -> float | None:
        return self.paper.get(row, {}).get(column)

    def to_csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([_as_text(self.rows_are), "series", "value", "margin", "paper"])
        for row in self.rows:
            for column in (each for each in self.columns if self.text(row, each)):
                figures: list[float | str | None] = [_as_text(self.text(row, column)), None]
                if number := self.number(row, column):
                    figures = [round(number.mean, 6), number.margin and round(number.margin, 6)]
                names = map(_as_text, (row, column))
                writer.writerow([*names, *figures, self.of_paper(row, column)])
        return text.getvalue()


def _estimate(cell: Estimate | float) -> Estimate:
    return cell if isinstance(cell, Estimate) else Estimate(cell)
