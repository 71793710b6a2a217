"""A chart that has no drawing, as a table in a PDF. The same chart gives the same bytes."""

import io
import textwrap
from itertools import zip_longest

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from perspective_sim.report import layout, style
from perspective_sim.report.chart import Chart

LINE_INCHES = 0.125


def _lines(chart: Chart, part: layout.Part) -> list[str]:
    first, *others = widths = part.widths
    gap, table = " " * layout.GAP, list[str]()
    for row in part.rows:
        for name, *cells in zip_longest(*row, fillvalue=""):
            table.append(gap.join([name.ljust(first), *map(str.rjust, cells, others)]).rstrip())
        if row is part.rows[0]:
            table.append(gap.join("-" * width for width in widths))
    room = layout.COLUMN_CHARACTERS if part.fits_a_column else layout.PAGE_CHARACTERS
    return [*textwrap.wrap(layout.title_of(chart), room), *table, *textwrap.wrap(chart.note, room)]


def pages(chart: Chart) -> list[list[str]]:
    """The lines of each, with the title, the headings and the note on all."""
    return [_lines(chart, part) for part in layout.parts(chart)]


def _page(lines: list[str]) -> Figure:
    narrow = max(map(len, lines)) <= layout.COLUMN_CHARACTERS
    width, height = style.COLUMN_INCHES if narrow else style.PAGE_INCHES, len(lines)
    figure = Figure(figsize=(width, height * LINE_INCHES))
    for number, line in enumerate(lines):
        figure.text(0, 1 - (number + 0.75) / height, line, family="DejaVu Sans Mono")
    return figure


def typeset(chart: Chart) -> bytes:
    content = io.BytesIO()
    with style.settings(), PdfPages(content, metadata={"CreationDate": None}) as pdf:
        for lines in pages(chart):
            pdf.savefig(_page(lines))
    return content.getvalue()
