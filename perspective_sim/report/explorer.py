"""What explorer.js lets a reader pick from: each mean, with its tests, CPI stack and profile."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

from perspective_sim.report import labels
from perspective_sim.report.collection import Collection
from perspective_sim.report.series import OVERHEAD, Series, changes_of
from perspective_sim.results import promises
from perspective_sim.results.metrics import ALL
from perspective_sim.results.repeats import Estimate
from perspective_sim.studies.profile.report import Profile

Data = dict[str, Any]

FUNCTIONS_SHOWN = 15
CPI = "cpi_"


def _figure(found: Estimate | str | None) -> Data | None:
    if not isinstance(found, Estimate):
        return {"text": found} if found else None
    return {"text": format(found, "z.1f"), "mean": round(found.mean, 3)}


def _stack(series: Series, scheme: str, test: str) -> dict[str, float]:
    """Over the seeds that have counters."""
    runs = [run.get(test, {}) for run in series.runs.get(scheme, {}).values()]
    counted = [run for run in runs if "cpi" in run]
    parts = [name for run in counted[:1] for name in run if name.startswith(CPI)]
    return {
        name.removeprefix(CPI): round(sum(run.get(name, 0) for run in counted) / len(counted), 3)
        for name in parts
    }


def _profile(found: Collection, series: Series, scheme: str) -> Data | None:
    """One of that workload and scheme, on that machine."""
    wanted = (series.setting.workload, scheme, series.setting.changes)
    for folder, each in found.of_kind(Profile):
        hardware = {key for key, _ in wanted[2] if key.startswith("hardware.")}
        # A profile's machine has its scheme's own hardware settings on top.
        changes = tuple(
            (key, value)
            for key, value in changes_of(each.machine)
            if key in hardware or not key.startswith("hardware.")
        )
        if (each.workload, each.scheme, changes) == wanted:
            held = {name: Counter(by).total() for name, by in each.held["function"].items()}
            return {
                "folder": folder,
                "held": _shares(held, each.cycles),
                "bookkeeping": _shares(each.bookkeeping, each.cycles),
            }
    return None


def _shares(cycles: Mapping[str, int], whole: int) -> list[tuple[str, Data | None]]:
    largest = islice(cycles.items(), FUNCTIONS_SHOWN)
    return [(name, _figure(Estimate(1000 * count / whole))) for name, count in largest]


def _run(found: Collection, series: Series, scheme: str) -> Data:
    def of_test(test: str) -> Data:
        overhead = series.derive(scheme, lambda run: run[test][OVERHEAD])
        return {"name": test, "overhead": _figure(overhead), "stack": _stack(series, scheme, test)}

    return {
        "scheme": scheme,
        "baseline": series.baselines[scheme],
        "stops": series.stops_of(scheme),
        "all": of_test(ALL),
        "tests": [of_test(test) for test in series.tests],
        "profile": _profile(found, series, scheme),
    }


def data_of(found: Collection) -> Data:
    """Lists and no tables by name, since users choose the names."""
    traits = {name: each for series in found.series for name, each in series.traits.items()}
    return {
        "schemes": [
            {
                "name": name,
                "family": each.family,
                "description": each.description,
                "needs": each.needs or promises.UNKNOWN,
                "listed": each.listed,
            }
            for name, each in sorted(traits.items(), key=lambda pair: (pair[1].family, pair[0]))
        ],
        "machines": [
            {
                "name": labels.machine_name(changes),
                "workloads": [
                    {
                        "label": series.label,
                        "workload": series.setting.workload,
                        "runs": [_run(found, series, scheme) for scheme in series.runs],
                    }
                    for series in found.most_complete(lambda each: list(each.runs), changes)
                ],
            }
            for changes in found.machines()
        ],
    }
