"""Costs taken apart: Linux's own mitigations, the steps of tuning, and profiles."""

from collections import Counter
from collections.abc import Iterator

from perspective_sim.report.chart import Chart
from perspective_sim.report.collection import Collection
from perspective_sim.report.series import OVERHEAD, Series
from perspective_sim.studies.profile.report import Profile

UNTUNED = "tuning-none"


def _named(series: Series, prefix: str) -> list[str]:
    return [name for name in series.runs if name.startswith(prefix)]


def mitigations(found: Collection) -> Iterator[Chart]:
    most_complete = found.most_complete(lambda series: _named(series, "mitigation-"))
    shown = {each: alone for each in most_complete if (alone := _named(each, "mitigation-"))}
    yield Chart(
        "mitigations",
        "Linux's own mitigations, one at a time",
        "spot-nopti is retpolines alone, and spot is those with page-table isolation.",
        "workload",
        {
            each.label: {s: each.get(s, OVERHEAD) for s in (*alone, "spot-nopti", "spot")}
            for each, alone in shown.items()
        },
        "bars",
        "overhead, %",
        stops={each.label: each.stops for each in shown},
    )


def tuning(found: Collection) -> Iterator[Chart]:
    def steps(series: Series) -> list[str]:
        return [s for s in _named(series, "tuning-") if s not in (UNTUNED, "tuning-unsafe")]

    shown = found.most_complete(steps)
    yield Chart(
        "tuning",
        "What each step of tuning gains by itself",
        f"Against {UNTUNED}, which has no step on.",
        "workload",
        {
            each.label: {s: each.gap(UNTUNED, s) for s in (*steps(each), "perspective-tuned")}
            for each in shown
        },
        "bars",
        "points of overhead gained",
        stops={each.label: each.stops for each in shown},
    )


def profiles(found: Collection) -> Iterator[Chart]:
    namesakes = Counter((each.workload, each.scheme) for _, each in found.of_kind(Profile))

    def label(folder: str, profile: Profile) -> str:
        where = f", in {folder}" if namesakes[profile.workload, profile.scheme] > 1 else ""
        return f"{profile.workload}, {profile.scheme}{where}"

    yield Chart(
        "profiles",
        "Held cycles by cause",
        "Holds overlap, so these are more than the time lost.",
        "profile",
        {
            label(folder, each): {
                cause: 1000 * cycles / each.cycles for cause, cycles in each.by_cause().items()
            }
            for folder, each in found.of_kind(Profile)
        },
        "stacked",
        "held cycles in 1,000 cycles",
    )
