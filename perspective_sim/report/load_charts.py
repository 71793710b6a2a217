"""Whether the runs were long enough: overhead against the load."""

from collections.abc import Iterator
from itertools import permutations

from perspective_sim.report.chart import Cell, Chart
from perspective_sim.report.collection import FULL_LOAD, Collection
from perspective_sim.report.series import OVERHEAD, Series
from perspective_sim.results.metrics import ALL


def _ladder(found: Collection, main: Series) -> list[Series]:
    """It and those that differ from it only in their size, one of each size, lightest first."""
    rungs = {main.setting.size: main}
    for each in sorted(found.at_other_sizes(main), key=lambda each: -len(each.runs)):
        if each.load.keys() == main.load.keys() and all(map(each.agrees_with, rungs.values())):
            rungs.setdefault(each.setting.size, each)
    return sorted(rungs.values(), key=lambda each: each.total_load)


def _ladders(found: Collection) -> dict[str, list[Series]]:
    """By the label of their main series."""
    return {m.label: ladder for m in found.main() if len(ladder := _ladder(found, m)) > 1}


def _is_doubled(light: Series, heavy: Series) -> bool:
    load = light.load
    twice = {f"{test}={count}": f"{test}={2 * count}" for test, count in load.items()}
    return bool(load) and heavy.setting.command == tuple(
        twice.get(word, word) for word in light.setting.command
    )


def _largest_move(light: Series, heavy: Series, scheme: str) -> Cell:
    before, after = light.runs[scheme], heavy.runs.get(scheme, {})
    pairs = [(before[seed][ALL], after[seed][ALL]) for seed in sorted(before.keys() & after.keys())]
    if any(OVERHEAD not in each for pair in pairs for each in pair):
        return "failed"
    return max((b[OVERHEAD] - a[OVERHEAD] for a, b in pairs), key=abs, default=None)


def overhead_by_load(found: Collection) -> Iterator[Chart]:
    for label, ladder in _ladders(found).items():
        has_paper = any(each.setting.size == FULL_LOAD for each in ladder)
        yield Chart(
            f"load-{label}",
            f"Overhead against the load ({label})",
            "A line is level once the runs are long enough."
            + " At the paper size, a server's client has a core of its own." * has_paper,
            "size",
            {
                each.setting.size: {s: each.get(s, OVERHEAD) for s in each.defences}
                for each in ladder
            },
            "lines",
            "overhead, %",
            stops={each.setting.size: each.stops for each in ladder},
        )


def doubling(found: Collection) -> Iterator[Chart]:
    steps = {
        f"{label}, {light.setting.size} to {heavy.setting.size}": (light, heavy)
        for label, ladder in _ladders(found).items()
        for light, heavy in permutations(ladder, 2)
        if _is_doubled(light, heavy)
    }
    yield Chart(
        "doubling",
        "What doubling the load does",
        "Points that the mean overhead moves, under the seed that moves it most.",
        "sizes",
        {
            row: {scheme: _largest_move(light, heavy, scheme) for scheme in light.defences}
            for row, (light, heavy) in steps.items()
        },
        style="+z.2f",
        stops={row: light.stops for row, (light, _) in steps.items()},
    )
