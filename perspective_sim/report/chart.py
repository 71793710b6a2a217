"""A figure of the report, as a table with a way to draw it."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from perspective_sim.config.scheme import Needs
from perspective_sim.results import promises
from perspective_sim.results.repeats import Estimate

Cell = Estimate | float | str | None
FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")


def _as_text(word: str) -> str:
    return f"'{word}" if word.startswith(FORMULA_MARKS) else word


@dataclass(frozen=True)
class Point:
    """A scheme in the comparison."""

    name: str
    cost: Estimate
    stopped: int
    planted: int
    needs: Needs
    on_frontier: bool = False


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    title: str
    caption: str
    rows_are: str
    cells: Mapping[str, Mapping[str, Cell]]  # by row and column
    drawing: Literal["bars", "stacked", "lines", "points"] | None = None
    unit: str = ""
    style: str = ".1f"
    paper: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # likewise
    keyed: Sequence[str] = ()  # columns that look the same in every chart
    # What the scheme of each cell stops, by row and column.
    stops: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    under: str = ""  # the scheme of every cell, if the columns are no schemes
    points: Sequence[Point] = ()  # what that kind of drawing shows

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

    @cached_property
    def _stops_by_column(self) -> dict[str, set[str]]:
        return {
            column: {self.stops[row][column] for row in self.cells if self.text(row, column)}
            for column in (self.columns if self.stops else ())
        }

    @property
    def _all_stops(self) -> set[str]:
        return set[str]().union(*self._stops_by_column.values())

    def heading(self, column: str) -> str:
        """With what its scheme stops, if that is the same in every row."""
        stops = self._stops_by_column.get(column, set())
        return f"{column} (stops {min(stops)})" if len(stops) == 1 and not self.under else column

    def remark(self, row: str, column: str) -> str:
        """What the cell's scheme stops, unless the heading or the note says so."""
        stops = self._all_stops if self.under else self._stops_by_column.get(column, set())
        return (
            f"stops {self.stops[row][column]}" if len(stops) > 1 and self.text(row, column) else ""
        )

    @property
    def note(self) -> str:
        """For below the figure."""
        if not (stops := self._all_stops):
            return ""
        key = promises.key_to(stops)
        if not self.under:
            return key
        return f"{self.under} stops {min(stops) if len(stops) == 1 else 'what is marked'}. {key}"

    def to_csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        headings = [_as_text(self.rows_are), "series", "value", "margin", "paper"]
        writer.writerow([*headings, "attacks_stopped"] if self.stops else headings)
        for row in self.rows:
            for column in (each for each in self.columns if self.text(row, each)):
                figures: list[float | str | None] = [_as_text(self.text(row, column)), None]
                if number := self.number(row, column):
                    figures = [round(number.mean, 6), number.margin and round(number.margin, 6)]
                names = map(_as_text, (row, column))
                stops = [self.stops[row][column]] if self.stops else []
                writer.writerow([*names, *figures, self.of_paper(row, column), *stops])
        return text.getvalue()


def _estimate(cell: Estimate | float) -> Estimate:
    return cell if isinstance(cell, Estimate) else Estimate(cell)
