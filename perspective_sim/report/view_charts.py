"""Why Perspective costs what it does: holds, the view caches, and the kernel's bookkeeping."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from perspective_sim.config.machine import load_machine
from perspective_sim.report import labels, paper
from perspective_sim.report.chart import Chart
from perspective_sim.report.collection import Collection
from perspective_sim.report.series import Series, flat, stops_under
from perspective_sim.studies.area.report import COLUMNS, AreaReport
from perspective_sim.studies.slabs.report import COLUMNS as SLAB_COLUMNS
from perspective_sim.studies.slabs.report import SlabReport

SCHEME = "perspective"
CAUSES = {
    "ISV miss": "holds_isv_miss_pki",
    "outside the ISV": "holds_isv_outside_pki",
    "DSV miss": "holds_dsv_miss_pki",
    "outside the DSV": "holds_dsv_outside_pki",
    "no view": "holds_no_view_pki",
}
HIT_RATES = {"ISV": "isv_hit_pct", "DSV": "dsv_hit_pct"}
SLAB = {
    "slab pages": "domain_slab_pages",
    "slab pages reassigned": "domain_slab_pages_reassigned",
    "pages granted": "domain_pages_granted",
    "pages zeroed": "domain_pages_zeroed",
    "invalidations": "domain_invalidations",
}


def _by_workload(found: Collection, columns: dict[str, str]) -> dict[str, dict[str, Any]]:
    return {s.label: {c: s.get(SCHEME, m) for c, m in columns.items()} for s in found.main()}


def holds(found: Collection) -> Iterator[Chart]:
    yield Chart(
        "holds",
        "Holds by cause",
        f"Under {SCHEME}. The paper has {paper.HOLDS['ISV']:g} by the ISV "
        f"and {paper.HOLDS['DSV']:g} by the DSV.",
        "workload",
        _by_workload(found, CAUSES),
        "stacked",
        "holds in 1,000 instructions",
        stops=stops_under(SCHEME, found.main(), CAUSES),
        under=SCHEME,
    )


def hit_rates(found: Collection) -> Iterator[Chart]:
    yield Chart(
        "hit-rates",
        "Hit rates of the view caches",
        f"Under {SCHEME}.",
        "workload",
        _by_workload(found, HIT_RATES),
        "bars",
        "hits, %",
        paper={each.label: dict.fromkeys(HIT_RATES, paper.HIT_PCT) for each in found.main()},
        stops=stops_under(SCHEME, found.main(), HIT_RATES),
        under=SCHEME,
    )


def _along_axes(found: Collection) -> dict[str, dict[Any, dict[str, Series]]]:
    """By key, value and line, the series that differ from the main machine in that key alone."""
    usual, main = flat(load_machine().model_dump()), found.main_changes()
    centre = usual | dict(main)
    at_centre = labels.grouped(found.on_machine(), lambda each: each.setting)
    twins = {group[0].setting: group for group in at_centre}
    lines = defaultdict[str, dict[Series, dict[Any, Series]]](dict)  # by key, twin and value
    for each in found.series:
        moved = [
            (k, v) for k, v in (usual | dict(each.setting.changes)).items() if centre.get(k) != v
        ]
        if len(moved) != 1 or SCHEME not in each.runs:
            continue
        [(key, value)] = moved
        for twin in filter(each.agrees_with, twins.get(replace(each.setting, changes=main), [])):
            line = lines[key].setdefault(twin, {centre.get(key): twin})
            if all(map(each.agrees_with, line.values())):
                line.setdefault(value, each)

    axes = defaultdict[str, dict[Any, dict[str, Series]]](lambda: defaultdict(dict))
    for key, by_twin in lines.items():
        for label, twin in labels.by_label(by_twin, lambda each: each.label).items():
            for value, each in by_twin[twin].items():
                axes[key][value][label] = each
    return axes


def sensitivity(found: Collection) -> Iterator[Chart]:
    figures = {f"{cache} hit rate": metric for cache, metric in HIT_RATES.items()}
    for key, by_value in _along_axes(found).items():
        values = sorted(by_value, key=lambda v: (v, "") if isinstance(v, int) else (0, str(v)))
        for what, metric in (figures | {"overhead": "overhead_pct"}).items():
            other_cache = {"isv": "dsv_hit_pct", "dsv": "isv_hit_pct"}
            if metric != other_cache.get(key.removeprefix("hardware.")[:3]):
                yield Chart(
                    f"{metric}-by-{key}",
                    f"{what[0].upper()}{what[1:]} against {key}",
                    f"Under {SCHEME}.",
                    key,
                    {
                        str(v): {n: s.get(SCHEME, metric) for n, s in by_value[v].items()}
                        for v in values
                    },
                    "lines",
                    f"{what}, %",
                    stops={
                        str(v): {n: s.stops_of(SCHEME) for n, s in by_value[v].items()}
                        for v in values
                    },
                    under=SCHEME,
                )


def bookkeeping(found: Collection) -> Iterator[Chart]:
    yield Chart(
        "bookkeeping",
        "Slabs and pages of the container",
        "Counts over the whole run, with its set-up.",
        "workload",
        _by_workload(found, SLAB),
        style=",.0f",
    )


def slabs(found: Collection) -> Iterator[Chart]:
    for folder, study in found.of_kind(SlabReport):
        headings = {metric: heading for metric, (heading, _) in SLAB_COLUMNS.items()}
        del headings["frees"]
        yield Chart(
            "slabs",
            "The secure slab",
            f"Of the guest's slab memory. The paper's loss is its servers' mean. From {folder}.",
            "workload",
            {
                name: {
                    h: "failed" if each.error else each.figures()[m] for m, h in headings.items()
                }
                for name, each in study.workloads.items()
            },
            style=".3g",
            paper={
                server: {
                    headings["utilisation_lost_points"]: paper.SLAB_POINTS_LOST,
                    headings["reassigned_pct"]: reassigned,
                }
                for server, reassigned in paper.REASSIGNED_PCT.items()
            },
        )


def area(found: Collection) -> Iterator[Chart]:
    for folder, report in found.of_kind(AreaReport):
        yield Chart(
            "area",
            f"Area and energy at {report.node_nm} nm",
            f"One core's view caches, by CACTI {report.engine_version}. From {folder}.",
            "cache",
            {
                f"{each.cache.upper()}, {each.source}": {
                    COLUMNS[name][0]: value for name, value in each.figures().items()
                }
                for each in report.estimates
            },
            style=".4g",
        )
