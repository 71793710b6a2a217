"""All the results below some folders, as one tidy pandas table."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas

from perspective_sim.report.series import flat
from perspective_sim.results import metrics
from perspective_sim.results.record import Result
from perspective_sim.results.report import COLUMNS, Report

ALWAYS = (*COLUMNS, "folder", "seed")


def _rows_of(folder: str, stored: Result | Report) -> Iterator[dict[str, Any]]:
    place = {"folder": folder, **flat(stored.machine)}
    if isinstance(stored, Result):
        place |= {"seed": stored.seed, "size": stored.size, "neighbours": len(stored.neighbours)}
    for row in metrics.rows(stored) if isinstance(stored, Result) else stored.rows():
        yield dict(zip(COLUMNS, (stored.engine, *row), strict=True)) | place


def _varies(column: "pandas.Series[Any]") -> bool:
    """A parameter that one machine sets and another leaves to its policy varies too."""
    return column.nunique(dropna=not str(column.name).startswith("parameters.")) > 1


def tidy(results: Mapping[str, Result], reports: Iterable[tuple[str, Report]]) -> pandas.DataFrame:
    """Both are by the name of their folder."""
    stored: list[tuple[str, Result | Report]] = [*results.items(), *reports]
    table = pandas.DataFrame(row for folder, each in stored for row in _rows_of(folder, each))
    varying = [name for name in table.columns if name not in ALWAYS and _varies(table[name])]
    return table.reindex(columns=[*ALWAYS, *varying]).astype({"value": float, "seed": "Int64"})
