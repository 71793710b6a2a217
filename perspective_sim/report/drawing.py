"""Drawing a chart with matplotlib, so that the same chart gives the same bytes."""

import io
import math
from contextlib import AbstractContextManager

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from perspective_sim.report.chart import Chart

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#999999")
HATCHES = ("", "///", "...")
MARKERS = "osD^v"
MANY_ROWS = 8
LONGEST_PART = 24  # of a label, in characters
SLANTED_CHARACTER_INCHES = 0.06


def _series(chart: Chart, column: str) -> tuple[list[float], list[float]]:
    numbers = [chart.number(row, column) for row in chart.rows]
    means = [number.mean if number else math.nan for number in numbers]
    return means, [number.margin if number and number.margin else math.nan for number in numbers]


def _bars(axes: Axes, chart: Chart) -> None:
    stacked, columns, rows = chart.drawing == "stacked", chart.columns, chart.rows
    width = 0.6 if stacked else 0.84 / len(columns)
    above, marks = [0.0] * len(rows), list[tuple[float, float]]()
    remarks: dict[float, str] = {}  # one for all the parts of a stack
    for index, column in enumerate(columns):
        shift = 0 if stacked else (index - (len(columns) - 1) / 2) * width
        places, (means, margins) = [n + shift for n in range(len(rows))], _series(chart, column)
        look = chart.look_of(column)
        axes.bar(
            places,
            means,
            width,
            bottom=[top if mean > 0 else 0 for top, mean in zip(above, means, strict=True)],
            yerr=margins if any(margin > 0 for margin in margins) else None,
            color=COLOURS[look % len(COLOURS)],
            hatch=HATCHES[look // len(COLOURS) % len(HATCHES)],
            label=chart.heading(column),
        )
        for n, (row, place) in enumerate(zip(rows, places, strict=True)):
            above[n] += means[n] if stacked and means[n] > 0 else 0
            if chart.text(row, column) == "failed":
                axes.text(place, 0, " failed", rotation=90, ha="center", va="bottom", clip_on=True)
            elif remark := chart.remark(row, column):
                remarks[place] = remark
            if chart.text(row, column) and (figure := chart.of_paper(row, column)) is not None:
                marks.append((place, figure))
    for place, remark in remarks.items():
        axes.text(place, 0, f" {remark}", rotation=90, ha="center", va="bottom", size="x-small")
    axes.axhline(0, color="black", linewidth=0.8)
    if marks:
        style = {"color": "white", "edgecolors": "black", "zorder": 3, "label": "the paper"}
        axes.scatter([x for x, _ in marks], [y for _, y in marks], 22, marker="D", **style)  # type: ignore[arg-type]


def _lines(axes: Axes, chart: Chart) -> None:
    for column in chart.columns:
        look = chart.look_of(column)
        colour, marker = COLOURS[look % len(COLOURS)], MARKERS[look % len(MARKERS)]
        places, (means, margins) = range(len(chart.rows)), _series(chart, column)
        shown = margins if any(margin > 0 for margin in margins) else None
        label = _shortened(column) if chart.under else chart.heading(column)
        axes.errorbar(places, means, shown, color=colour, marker=marker, label=label)
        for place, row in enumerate(chart.rows):
            if (remark := chart.remark(row, column)) and chart.number(row, column):
                point = (place, means[place])
                axes.annotate(remark, point, (4, 4), textcoords="offset points", size="x-small")
    axes.set_xlabel(chart.rows_are)


def _shortened(label: str) -> str:
    """A folder's name can be of any length, and its end says most. The table has all of it."""
    parts = label.split(", ")
    return ", ".join(p if len(p) <= LONGEST_PART else f"…{p[-LONGEST_PART:]}" for p in parts)


def _figure(chart: Chart) -> Figure:
    rows = [_shortened(row) for row in chart.rows]
    slanted = len(rows) > MANY_ROWS
    overhang = max(0, max(map(len, rows)) - LONGEST_PART) if slanted else 0
    height = (4.4 if chart.stops else 3.8) + overhang * SLANTED_CHARACTER_INCHES
    figure = Figure(figsize=(10, height), layout="constrained")
    axes = figure.subplots()
    (_lines if chart.drawing == "lines" else _bars)(axes, chart)
    if slanted:
        axes.set_xticks(range(len(rows)), rows, rotation=40, ha="right")
    else:
        axes.set_xticks(range(len(rows)), [row.replace(", ", "\n") for row in rows])
    axes.set_xlim(-0.6, len(chart.rows) - 0.4)
    axes.set_ylabel(chart.unit)
    axes.set_axisbelow(True)
    axes.grid(axis="y", color="#dddddd")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3 if chart.stops else 5, frameon=False)
    if chart.note:
        figure.supxlabel(chart.note, size="small", color="#555555", wrap=True)
    return figure


def settings() -> AbstractContextManager[None]:
    """Text stays text, and nothing in a file is random."""
    return matplotlib.rc_context(
        {"text.parse_math": False, "svg.hashsalt": "", "svg.fonttype": "none", "pdf.fonttype": 42}
    )


def draw(chart: Chart) -> dict[str, bytes]:
    files = {}
    with settings():
        figure = _figure(chart)
        for kind in ("svg", "pdf"):
            undated = {"CreationDate" if kind == "pdf" else "Date": None}
            figure.savefig(content := io.BytesIO(), format=kind, metadata=undated)
            files[kind] = content.getvalue()
    return files
