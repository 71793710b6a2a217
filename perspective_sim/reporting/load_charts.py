"""Whether the runs were long enough: overhead against the load."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations

from perspective_sim.reporting.chart import Cell, Chart
from perspective_sim.reporting.collection import FULL_LOAD, OVERHEAD, Collection, Series
from perspective_sim.results.metrics import ALL


def _ladders(found: Collection) -> list[list[Series]]:
    """For each main series, those that differ from it only in their size, lightest first."""
    alike = defaultdict[object, list[Series]](list)

    def but_for_size(series: Series) -> object:
        return series.setting.but_for_load, *series.setting.load

    for each in sorted(found.series, key=lambda each: each.setting.total_load):
        alike[but_for_size(each)].append(each)
    return [ladder for main in found.main() if len(ladder := alike[but_for_size(main)]) > 1]


def _is_doubled(light: Series, heavy: Series) -> bool:
    load = light.setting.load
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
    for ladder in _ladders(found):
        has_paper = any(each.setting.size == FULL_LOAD for each in ladder)
        yield Chart(
            f"load-{ladder[0].label}",
            f"Overhead against the load ({ladder[0].label})",
            "A line is level once the runs are long enough."
            + " At the paper size, a server's client has a core of its own." * has_paper,
            "size",
            {
                each.setting.size: {s: each.get(s, OVERHEAD) for s in each.defences}
                for each in ladder
            },
            "lines",
            "overhead, %",
        )


def doubling(found: Collection) -> Iterator[Chart]:
    yield Chart(
        "doubling",
        "What doubling the load does",
        "Points that the mean overhead moves, under the seed that moves it most.",
        "sizes",
        {
            f"{light.label}, {light.setting.size} to {heavy.setting.size}": {
                scheme: _largest_move(light, heavy, scheme) for scheme in light.defences
            }
            for ladder in _ladders(found)
            for light, heavy in permutations(ladder, 2)
            if _is_doubled(light, heavy)
        },
        style="+z.2f",
    )
