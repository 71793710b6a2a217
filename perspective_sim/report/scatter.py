"""Drawing the comparison: a labelled point for each scheme, and the frontier."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator, ScalarFormatter
from matplotlib.transforms import Bbox

from perspective_sim.config.traits import NEEDS
from perspective_sim.report import style
from perspective_sim.report.chart import Chart, Point

LOOKS = dict(zip(NEEDS, map(style.look, range(len(NEEDS))), strict=True))
LINEAR_UP_TO = 5  # % of overhead. Beyond it the axis is logarithmic.
TICKS = (-100, -50, -20, -10, -5, -2, 0, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 10_000, 100_000)
LONGEST_NAME = 30
# In typographic points.
MARKER_SIZE = 5
LABEL_SHIFTS = sorted(
    ((x, y) for x in (6, -6, 24, -24, 60, -60, 100, -100) for y in range(-120, 121, 2)),
    key=lambda shift: abs(shift[0]) / 2 + abs(shift[1]),
)


def _corners(points: Sequence[Point]) -> list[tuple[int, float]]:
    return sorted((point.stopped, point.cost.mean) for point in points if point.on_frontier)


def _draw_points(axes: Axes, points: Sequence[Point]) -> None:
    for point in points:
        look = LOOKS[point.needs]
        axes.errorbar(
            point.stopped,
            point.cost.mean,
            point.cost.margin,
            marker=look.marker,
            markersize=MARKER_SIZE,
            color=look.colour,
            markeredgecolor="black",
            markeredgewidth=1.2 if point.on_frontier else 0.3,
            ecolor="black",
            elinewidth=0.6,
            capsize=3,
            zorder=3,
        )
    stopped, costs = zip(*_corners(points), strict=True)
    axes.step(stopped, costs, where="pre", color="black", linestyle="dashed", linewidth=0.8)


def _scale(axes: Axes, points: Sequence[Point]) -> None:
    planted = max(point.planted for point in points)
    axes.set_xlim(-0.06 * planted, 1.06 * planted)
    whole = MaxNLocator(integer=True, steps=[1, 2, 5]).tick_values(0, planted)
    axes.set_xticks([*(tick for tick in whole if 0 <= tick < planted - 1), planted])
    axes.set_xlabel(f"planted attacks stopped, of {planted}")
    axes.set_yscale("symlog", linthresh=LINEAR_UP_TO, linscale=0.6)
    axes.yaxis.set(major_locator=FixedLocator(TICKS), minor_locator=NullLocator())
    axes.yaxis.set_major_formatter(ScalarFormatter())
    axes.margins(y=0.08)


def _sides_of_frontier(axes: Axes, points: Sequence[Point]) -> Iterator[Bbox]:
    for (x0, y0), (x1, y1) in pairwise(axes.transData.transform(_corners(points))):
        yield from (Bbox([(x0, y0), (x0, y1)]), Bbox([(x0, y1), (x1, y1)]))


def _label(axes: Axes, points: Sequence[Point]) -> None:
    """Each name goes to the nearest place where it covers no point, no name and no frontier."""
    pixels = axes.figure.dpi / 72
    places = [axes.transData.transform((point.stopped, point.cost.mean)) for point in points]
    taken = [Bbox([place, place]).padded(MARKER_SIZE * pixels / 2) for place in places]
    taken += (side.padded(pixels / 2) for side in _sides_of_frontier(axes, points))
    frame = axes.get_window_extent()
    for point, (x, y) in zip(points, places, strict=True):
        name = point.name if len(point.name) <= LONGEST_NAME else f"…{point.name[-LONGEST_NAME:]}"
        weight = "bold" if point.on_frontier else "normal"
        probe = axes.text(0, 0, name, size="small", weight=weight)
        width, height = probe.get_window_extent().size
        probe.remove()
        boxes = {
            (dx, dy): Bbox.from_bounds(
                x + dx * pixels - width * (dx < 0), y + dy * pixels - height / 2, width, height
            )
            for dx, dy in LABEL_SHIFTS
        }
        free = (
            shift
            for shift, box in boxes.items()
            if frame.contains(*box.p0) and frame.contains(*box.p1) and not box.count_overlaps(taken)
        )
        shift = next(free, LABEL_SHIFTS[0])
        taken.append(boxes[shift].padded(pixels / 2))
        side = int(shift[0] < 0)
        line = {"arrowstyle": "-", "linewidth": 0.3, "relpos": (side, 0.5), "shrinkA": 0}
        axes.annotate(
            name,
            (point.stopped, point.cost.mean),
            shift,
            textcoords="offset points",
            ha=("left", "right")[side],
            va="center",
            size="small",
            weight=weight,
            arrowprops=line | {"color": "#777777", "patchA": None},
        )


def _key(points: Sequence[Point]) -> list[Line2D]:
    shown = {point.needs for point in points}
    return [
        *(
            Line2D([], [], ls="", marker=look.marker, color=look.colour, label=f"needs {needs}")
            for needs, look in LOOKS.items()
            if needs in shown
        ),
        Line2D([], [], color="black", linestyle="dashed", label="frontier, names in bold"),
    ]


def figure_of(chart: Chart, narrow: bool = False) -> Figure:
    size = (style.COLUMN_INCHES, 5.0) if narrow else (style.PAGE_INCHES, 4.3)
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots()
    _draw_points(axes, chart.points)
    _scale(axes, chart.points)
    axes.set_ylabel(f"{chart.unit} (logarithmic beyond {LINEAR_UP_TO})")
    style.tidy(axes)
    key, across = _key(chart.points), 2 if narrow else 4
    figure.legend(handles=key, loc="outside upper center", ncols=across, frameon=False)
    # The names are placed by pixels, so the axes must not move afterwards.
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    _label(axes, sorted(chart.points, key=lambda point: (not point.on_frontier, point.cost.mean)))
    return figure
