"""The view caches' area and energy, by CACTI."""

from perspective_sim.studies.area.report import COLUMNS, AreaReport, Estimate

from .markdown import table
from .stored import RESULTS

USUAL = "paper/cacti"
SOURCES = {
    "configured": "ours",
    "paper-geometry": "the paper's geometry",
    "paper-published": "as published",
}
SHOWN = ("entry_bits", "area_mm2", "access_ps", "read_pj", "leakage_mw")


def estimates(folder: str, *sources: str) -> list[Estimate]:
    return [each for each in AreaReport.load(RESULTS / folder).estimates if each.source in sources]


def _table(shown: list[Estimate]) -> str:
    rows = (
        [
            f"{each.cache.upper()}, {SOURCES[each.source]}",
            *(format(each.figures()[metric], COLUMNS[metric][1]) for metric in SHOWN),
        ]
        for each in shown
    )
    return table(["cache", *(COLUMNS[metric][0].replace("mm2", "mm²") for metric in SHOWN)], rows)


def usual() -> str:
    return _table(estimates(USUAL, *SOURCES))
