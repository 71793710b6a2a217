"""Drawing a chart with matplotlib, so that the same chart gives the same bytes."""

import io
import math
import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from perspective_sim.report import scatter, style
from perspective_sim.report.chart import Chart

BARS_IN_A_COLUMN = 16
BARS_IN_A_PANEL = 90  # beyond these a hatch would not show
LONGEST_PART = 24  # of a label, in characters
CHARACTER_INCHES = 0.058
LINE_INCHES = 0.15
PANEL_INCHES = 1.9
MOST_INCHES = 8.0  # which leaves a page room for the caption


def _series(chart: Chart, rows: Sequence[str], column: str) -> tuple[list[float], list[float]]:
    numbers = [chart.number(row, column) for row in rows]
    means = [number.mean if number else math.nan for number in numbers]
    return means, [number.margin if number and number.margin else math.nan for number in numbers]


def _legend_of(chart: Chart, column: str) -> str:
    return _shortened(column) if chart.under else chart.heading(column)


def _bars(axes: Axes, chart: Chart, rows: Sequence[str]) -> None:
    stacked, columns = chart.drawing == "stacked", chart.columns
    width = 0.6 if stacked else 0.84 / len(columns)
    above, below = [0.0] * len(rows), [0.0] * len(rows)
    marks = list[tuple[float, float]]()
    remarks: dict[float, str] = {}  # one for all the parts of a stack
    for index, column in enumerate(columns):
        shift = 0 if stacked else (index - (len(columns) - 1) / 2) * width
        places = [n + shift for n in range(len(rows))]
        means, margins = _series(chart, rows, column)
        look = style.look(chart.look_of(column))
        axes.bar(
            places,
            means,
            width,
            bottom=[(above if mean > 0 else below)[n] for n, mean in enumerate(means)],
            yerr=margins if any(margin > 0 for margin in margins) else None,
            error_kw={"linewidth": 0.6},
            color=look.colour,
            hatch=look.hatch,
            edgecolor="black",
            linewidth=0.3,
            label=_legend_of(chart, column),
        )
        for n, (row, place) in enumerate(zip(rows, places, strict=True)):
            if stacked and not math.isnan(means[n]):
                (above if means[n] > 0 else below)[n] += means[n]
            if chart.text(row, column) == "failed":
                axes.text(place, 0, " failed", rotation=90, ha="center", va="bottom", clip_on=True)
            elif remark := chart.remark(row, column):
                remarks[place] = remark
            if chart.text(row, column) and (figure := chart.of_paper(row, column)) is not None:
                marks.append((place, figure))
    for place, remark in remarks.items():
        ground = {"color": "white", "alpha": 0.8, "pad": 0.5, "linewidth": 0}
        axes.text(
            place,
            0,
            f" {remark}",
            rotation=90,
            ha="center",
            va="bottom",
            size="x-small",
            bbox=ground,
        )
    axes.axhline(0, color="black", linewidth=0.6)
    if marks:
        how = {"color": "white", "edgecolors": "black", "zorder": 3, "label": "the paper"}
        axes.scatter(*zip(*marks, strict=True), s=9, marker="D", linewidths=0.6, **how)  # type: ignore[arg-type,misc]


def _lines(axes: Axes, chart: Chart, rows: Sequence[str]) -> None:
    for column in chart.columns:
        look = style.look(chart.look_of(column))
        means, margins = _series(chart, rows, column)
        axes.errorbar(
            range(len(rows)),
            means,
            margins if any(margin > 0 for margin in margins) else None,
            color=look.colour,
            marker=look.marker,
            markeredgecolor="black",
            markeredgewidth=0.3,
            linestyle=look.dashes,
            label=_legend_of(chart, column),
        )
        for place, row in enumerate(rows):
            if (remark := chart.remark(row, column)) and chart.number(row, column):
                point = (place, means[place])
                axes.annotate(remark, point, (4, 4), textcoords="offset points", size="x-small")
    axes.set_xlabel(chart.rows_are)


def _shortened(label: str) -> str:
    """A folder's name can be of any length, and its end says most. The table has all of it."""
    parts = label.split(", ")
    return ", ".join(p if len(p) <= LONGEST_PART else f"…{p[-LONGEST_PART:]}" for p in parts)


def _bars_in_a_row(chart: Chart) -> int:
    return len(chart.columns) if chart.drawing == "bars" else 1


def _widest_name(rows: Sequence[str]) -> float:
    return CHARACTER_INCHES * max(len(part) for row in rows for part in _shortened(row).split(", "))


def width_of(chart: Chart) -> float:
    """One column of a paper, if it fits there."""
    rows = chart.rows
    few = len(rows) * _bars_in_a_row(chart) <= BARS_IN_A_COLUMN
    fits = few and not chart.points and len(rows) * _widest_name(rows) < style.COLUMN_INCHES - 0.6
    return style.COLUMN_INCHES if fits else style.PAGE_INCHES


def _panels(chart: Chart) -> list[list[str]]:
    """The rows of each. They stand one above the other."""
    rows = chart.rows
    each = math.ceil(len(rows) / math.ceil(len(rows) * _bars_in_a_row(chart) / BARS_IN_A_PANEL))
    return [rows[start : start + each] for start in range(0, len(rows), each)]


def _figure(chart: Chart) -> Figure:
    width, panels = width_of(chart), _panels(chart)
    places = len(panels[0])
    slanted = places * _widest_name(chart.rows) > width - 0.6
    longest = max(len(_shortened(row)) for row in chart.rows)
    entry = CHARACTER_INCHES * max(len(_legend_of(chart, c)) for c in chart.columns) + 0.45
    across = max(1, int(width / entry))
    note = textwrap.wrap(chart.note, int(width / CHARACTER_INCHES))
    height = len(panels) * (PANEL_INCHES + slanted * 0.6 * CHARACTER_INCHES * longest)
    height += LINE_INCHES * (len(chart.columns) // across + 1 + len(note))

    figure = Figure(figsize=(width, min(height, MOST_INCHES)), layout="constrained")
    stack = figure.subplots(len(panels), sharey=True, squeeze=False).flat
    for axes, rows in zip(stack, panels, strict=True):
        (_lines if chart.drawing == "lines" else _bars)(axes, chart, rows)
        names = [_shortened(row) for row in rows]
        if slanted:
            axes.set_xticks(range(len(rows)), names, rotation=40, ha="right")
        else:
            axes.set_xticks(range(len(rows)), [name.replace(", ", "\n") for name in names])
        axes.set_xlim(-0.6, places - 0.4)
        axes.set_ylabel(chart.unit)
        style.tidy(axes)
    keys = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    key = {label: handle for pairs in keys for handle, label in pairs}
    figure.legend(key.values(), key, loc="outside upper center", ncols=across, frameon=False)
    if note:
        figure.supxlabel("\n".join(note), size="small", color="#555555")
    return figure


def _saved(figure: Figure, kind: str) -> bytes:
    undated = {"CreationDate" if kind == "pdf" else "Date": None}
    figure.savefig(content := io.BytesIO(), format=kind, metadata=undated)
    return content.getvalue()


def draw(chart: Chart) -> dict[str, bytes]:
    with style.settings():
        figure = scatter.figure_of(chart) if chart.drawing == "points" else _figure(chart)
        return {kind: _saved(figure, kind) for kind in ("svg", "pdf")}


def for_a_phone(comparison: Chart) -> bytes:
    """As SVG."""
    with style.settings():
        return _saved(scatter.figure_of(comparison, narrow=True), "svg")
