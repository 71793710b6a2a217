"""A chart's table, cut into parts that each fit a page of a two-column paper."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from perspective_sim.report import style
from perspective_sim.report.chart import Chart

# Of the fixed-width font in the PDF. LaTeX's font is narrower on average.
CHARACTER_INCHES = style.FONT_POINTS * 0.602 / 72
PAGE_CHARACTERS = int(style.PAGE_INCHES / CHARACTER_INCHES)
COLUMN_CHARACTERS = int(style.COLUMN_INCHES / CHARACTER_INCHES)
GAP = 2  # characters between columns
LINES_A_PAGE = 50
WIDEST_CELL = 44
WIDEST_HEADING = 18  # unless its cells are wider

Lines = list[str]


@dataclass(frozen=True)
class Part:
    """Its first row has the headings, and its first column the rows' names."""

    rows: list[list[Lines]]

    @property
    def widths(self) -> list[int]:
        return [_width(column) for column in zip(*self.rows, strict=True)]

    @property
    def fits_a_column(self) -> bool:
        """With room to spare for LaTeX's wider letters."""
        return sum(self.widths) + GAP * (len(self.widths) - 1) <= 0.85 * COLUMN_CHARACTERS


def _width(column: tuple[Lines, ...] | list[Lines]) -> int:
    return max(len(line) for cell in column for line in cell)


def _wrapped(text: str, width: int) -> Lines:
    return textwrap.wrap(text, width) or [""]


def _cell(chart: Chart, row: str, column: str) -> str:
    text, theirs = chart.text(row, column), chart.of_paper(row, column)
    if text and theirs is not None:
        text += f" ({theirs:{chart.style}})"
    return f"{text}, {remark}" if (remark := chart.remark(row, column)) else text


def _column(heading: str, texts: list[str]) -> list[Lines]:
    cells = [_wrapped(text, WIDEST_CELL) for text in texts]
    width = max(WIDEST_HEADING, _width(cells))
    pieces = re.split(r" (?=\()", heading)
    return [[line for piece in pieces for line in _wrapped(piece, width)], *cells]


def _shares(sizes: list[int], room: int) -> Iterator[list[int]]:
    """The indices of as many at a time as there is room for, each time after the first of all."""
    share = [0]
    for index in range(1, len(sizes)):
        if share[1:] and sum(sizes[i] for i in share) + sizes[index] > room:
            yield share
            share = [0]
        share.append(index)
    yield share


def title_of(chart: Chart) -> str:
    return chart.title + " (the paper's figures in brackets)" * any(chart.paper.values())


def parts(chart: Chart) -> Iterator[Part]:
    names = chart.rows
    columns = [_column(chart.rows_are, names)] + [
        _column(chart.heading(column), [_cell(chart, row, column) for row in names])
        for column in chart.columns
    ]
    for across in _shares([_width(column) + GAP for column in columns], PAGE_CHARACTERS + GAP):
        rows = [list(row) for row in zip(*(columns[i] for i in across), strict=True)]
        rows = rows[:1] + [row for row in rows[1:] if any(map(any, row[1:]))]
        for down in _shares([max(map(len, row)) for row in rows], LINES_A_PAGE):
            yield Part([rows[i] for i in down])
