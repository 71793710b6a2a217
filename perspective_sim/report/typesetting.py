"""A chart that has no drawing, as a table in a PDF. The same chart gives the same bytes."""

import io
import textwrap

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from perspective_sim.report.chart import Chart
from perspective_sim.report.drawing import settings
from perspective_sim.results.tables import render_table

FONT = {"family": "DejaVu Sans Mono", "size": 9}
CHARACTER_INCHES = 0.076
LINE_INCHES = 0.17
ROWS_A_PAGE = 50
NOTE_WIDTH = 100


def _cell(chart: Chart, row: str, column: str) -> str:
    text, theirs = chart.text(row, column), chart.of_paper(row, column)
    if text and theirs is not None:
        text += f" ({theirs:{chart.style}})"
    return f"{text}, {remark}" if (remark := chart.remark(row, column)) else text


def pages(chart: Chart) -> list[list[str]]:
    """The lines of each, with the title, the headings and the note on all."""
    columns = chart.columns
    rows = [[row, *(_cell(chart, row, column) for column in columns)] for row in chart.rows]
    title = chart.title + " (the paper's figures in brackets)" * any(chart.paper.values())
    shares = (rows[start : start + ROWS_A_PAGE] for start in range(0, len(rows), ROWS_A_PAGE))
    headings, note = (
        [chart.rows_are, *map(chart.heading, columns)],
        textwrap.wrap(chart.note, NOTE_WIDTH),
    )
    return [render_table(title, headings, share).splitlines() + note for share in shares]


def _page(lines: list[str]) -> Figure:
    """With a margin of two characters, and of one line."""
    width, height = max(map(len, lines)) + 4, len(lines) + 2
    figure = Figure(figsize=(width * CHARACTER_INCHES, height * LINE_INCHES))
    for number, line in enumerate(lines):
        figure.text(2 / width, 1 - (number + 1.75) / height, line, fontdict=FONT)
    return figure


def typeset(chart: Chart) -> bytes:
    content = io.BytesIO()
    with settings(), PdfPages(content, metadata={"CreationDate": None}) as pdf:
        for lines in pages(chart):
            pdf.savefig(_page(lines))
    return content.getvalue()
