"""The leading figure: what each scheme costs, against how many attacks it stops."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.report.chart import Cell, Chart, Point
from perspective_sim.report.collection import Collection
from perspective_sim.report.series import OVERHEAD, Series
from perspective_sim.results import promises
from perspective_sim.results.repeats import Estimate

COST = "overhead, %"


def with_frontier(points: Sequence[Point]) -> list[Point]:
    """A point is on it if no other stops as much for no more, and is better in one of the two."""

    def beats(one: Point, other: Point) -> bool:
        gains = (one.stopped - other.stopped, other.cost.mean - one.cost.mean)
        return min(gains) >= 0 and max(gains) > 0

    return [replace(p, on_frontier=not any(beats(other, p) for other in points)) for p in points]


def _cost(series: Series, scheme: str) -> Estimate | str | None:
    cost = series.get(scheme, OVERHEAD)
    return Estimate(0) if scheme == UNSAFE and cost != "failed" else cost


def _chart(series: Series) -> Chart:
    costs = {name: _cost(series, name) for name in series.compared}
    traits = series.traits
    points = with_frontier(
        [
            Point(name, cost, stopped.count, stopped.total, needs)
            for name, cost in costs.items()
            if isinstance(cost, Estimate)
            and (stopped := traits[name].stopped)
            and (needs := traits[name].needs)
        ]
    )
    frontier = {point.name for point in points if point.on_frontier}
    cells: dict[str, dict[str, Cell]] = {
        name: {
            COST: cost,
            "against": series.baselines[name],
            promises.HEADING: series.stops_of(name),
            "needs": traits[name].needs or promises.UNKNOWN,
            "on the frontier": "yes" if name in frontier else "no",
        }
        for name, cost in costs.items()
    }
    caption = "No scheme stops more for less than one on the frontier does, going by the means."
    if missing := [name for name in costs if name not in {point.name for point in points}]:
        caption += f" Not plotted, having failed or promising nothing: {', '.join(missing)}."
    return Chart(
        f"comparison-{series.label}",
        f"Cost against attacks stopped ({series.label})",
        f"{caption} {promises.KEY}",
        "scheme",
        cells,
        "points" if points else None,
        COST,
        points=points,
    )


def _charts(found: Collection) -> list[Chart]:
    """One for each row of the main figures. That with most schemes is first."""
    shown = (each for each in found.most_complete(lambda s: s.compared) if each.compared[1:])
    return sorted(map(_chart, shown), key=lambda chart: -len(chart.points))


def leading(found: Collection) -> Iterator[Chart]:
    return (replace(chart, name="comparison") for chart in _charts(found)[:1])


def further(found: Collection) -> Iterator[Chart]:
    yield from _charts(found)[1:]
