"""Costs taken apart: Linux's own mitigations, the steps of tuning, and profiles."""

from collections import Counter
from collections.abc import Iterator

from perspective_sim.profiling.report import Profile
from perspective_sim.reporting.chart import Chart
from perspective_sim.reporting.collection import Collection
from perspective_sim.reporting.series import OVERHEAD, Series

UNTUNED = "tuning-none"


def _named(series: Series, prefix: str) -> list[str]:
    return [name for name in series.runs if name.startswith(prefix)]


def mitigations(found: Collection) -> Iterator[Chart]:
    yield Chart(
        "mitigations",
        "Linux's own mitigations, one at a time",
        "spot-nopti is retpolines alone, and spot is those with page-table isolation.",
        "workload",
        {
            each.label: {s: each.get(s, OVERHEAD) for s in (*alone, "spot-nopti", "spot")}
            for each in found.fullest(lambda series: _named(series, "mitigation-"))
            if (alone := _named(each, "mitigation-"))
        },
        "bars",
        "overhead, %",
    )


def tuning(found: Collection) -> Iterator[Chart]:
    def steps(series: Series) -> list[str]:
        return [s for s in _named(series, "tuning-") if s not in (UNTUNED, "tuning-unsafe")]

    yield Chart(
        "tuning",
        "What each step of tuning gains by itself",
        f"Against {UNTUNED}, which is perspective on the same kernel.",
        "workload",
        {
            each.label: {s: each.gap(UNTUNED, s) for s in (*steps(each), "perspective-tuned")}
            for each in found.fullest(steps)
        },
        "bars",
        "points of overhead gained",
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
