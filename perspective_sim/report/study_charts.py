"""Costs taken apart: Linux's own mitigations, the steps of tuning, and profiles."""

from collections import Counter
from collections.abc import Iterator

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.report import labels
from perspective_sim.report.chart import Cell, Chart
from perspective_sim.report.collection import Collection
from perspective_sim.report.series import OVERHEAD, Series
from perspective_sim.studies.profile.report import Profile

UNTUNED = "tuning-none"
# By the names in the schemes' [confirm].
TAKEN_IN_TURN = {
    "kpti": "page-table isolation",
    "verw": "verw",
    "retpolines": "retpolines",
    "lfence": "lfence before branches",
    "eibrs": "enhanced IBRS",
    "swapgs": "barriers after swapgs",
}


def _named(series: Series, prefix: str) -> list[str]:
    return [name for name in series.runs if name.startswith(prefix)]


def _taken_away(series: Series, scheme: str) -> dict[str, Cell]:
    """What each of its mitigations costs, by way of schemes that each confirm one fewer."""
    others = [UNSAFE, *_named(series, "linux-"), *_named(series, "mitigation-"), "spot-nopti"]
    having = {series.traits[name].confirmed: name for name in others if name in series.runs}
    costs: dict[str, Cell] = {}
    while on := series.traits[scheme].confirmed:
        # A sweep may have several ways down, and the first in this order is the usual one.
        removed = next((n for n in TAKEN_IN_TURN if n in on and on - {n} in having), None)
        if removed is None:
            return costs | {"the rest": series.get(scheme, OVERHEAD)}
        cheaper = having[on - {removed}]
        costs[TAKEN_IN_TURN[removed]] = series.gap(scheme, cheaper)
        scheme = cheaper
    return costs


def processors(found: Collection) -> Iterator[Chart]:
    defaults = {
        f"{machine}, {each.label}": (each, scheme)
        for changes in found.machines()
        for machine in [labels.machine_name(changes)]
        for each in found.most_complete(lambda series: _named(series, "linux-"), changes)
        if (scheme := f"linux-{machine}") in each.runs
    }
    cells = {row: _taken_away(*pair) for row, pair in defaults.items()}
    yield Chart(
        "processors",
        "Linux's defaults, taken away one by one",
        "Each machine has that processor's latencies for the mitigations, on the paper's core.",
        "machine",
        cells,
        "stacked",
        "overhead, %",
        stops={
            row: dict.fromkeys(cells[row], each.stops_of(scheme))
            for row, (each, scheme) in defaults.items()
        },
        under="Linux",
    )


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
