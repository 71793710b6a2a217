"""The results below some folders, and which of their series the main figures show."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from perspective_sim.config.workload import EVALUATED, SCALED
from perspective_sim.errors import InputError
from perspective_sim.report import files, labels
from perspective_sim.report.series import Changes, Series, Setting
from perspective_sim.results import record
from perspective_sim.results.record import Result
from perspective_sim.results.report import Report
from perspective_sim.studies.registry import STUDIES

FULL_LOAD = "paper"  # a size
Kind = TypeVar("Kind", bound=Report)


def _place(series: Series) -> tuple[int, str, str]:
    name = series.setting.workload
    return (*EVALUATED, name).index(name), name, series.setting.subject.engine


def _unscaled(size: str) -> str:
    return scaled[1] if (scaled := SCALED.fullmatch(size)) else size


@dataclass
class Collection:
    results: dict[str, Result]  # by folder
    reports: list[tuple[str, Report]]  # each after its folder
    series: list[Series] = field(init=False)

    def __post_init__(self) -> None:
        found = defaultdict[Setting, list[Series]](list)
        for folder, result in self.results.items():
            new = Series.of(folder, result, Setting.of(result))
            if same := next((each for each in found[new.setting] if each.can_take(new)), None):
                same.take(new)
            else:
                found[new.setting].append(new)
        self.series = sorted((each for group in found.values() for each in group), key=_place)
        labels.assign(self.series)

    def main_changes(self) -> Changes:
        """The machine that has the most measurements."""
        counts = Counter[Changes]()
        for each in sorted(self.series, key=lambda each: len(each.setting.changes)):
            counts[each.setting.changes] += len(each.runs)
        return counts.most_common(1)[0][0] if counts else ()

    def machines(self) -> list[Changes]:
        """The main one first."""
        every = (each.setting.changes for each in self.series)
        return list(dict.fromkeys([self.main_changes(), *every]))

    def on_machine(self, changes: Changes | None = None) -> list[Series]:
        """By default, the main one."""
        changes = self.main_changes() if changes is None else changes
        return [each for each in self.series if each.setting.changes == changes]

    def most_complete(
        self, schemes: Callable[[Series], Sequence[str]], machine: Changes | None = None
    ) -> list[Series]:
        """On that machine, the series of each subject that has most of these, and its variants.

        Among equals, more seeds decide, and then the heavier load.
        """

        def extent(series: Series) -> tuple[int, int, int]:
            seeds = [len(series.runs[name]) for name in schemes(series)]
            return len(series.tests) * len(seeds), sum(seeds), series.total_load

        chosen = []
        for rivals in labels.grouped(self.on_machine(machine), lambda each: each.setting.subject):
            best = labels.variants_of(max(rivals, key=extent))
            chosen += [each for each in rivals if labels.variants_of(each) == best]
        return chosen

    def main(self) -> list[Series]:
        return self.most_complete(lambda series: series.defences)

    def at_other_sizes(self, main: Series) -> list[Series]:
        """Those that differ from it only in their load, and in the arguments of another size."""
        size = main.setting.size
        return [
            each
            for each in self.series
            if each.setting.but_for_load == main.setting.but_for_load
            and each.setting.size != size
            and each.agrees_with(main)
            and (
                each.arguments == main.arguments or _unscaled(each.setting.size) != _unscaled(size)
            )
        ]

    def main_and_full_load(self) -> dict[str, Series]:
        """By label. The same workload at the paper's size follows a main series of another."""
        shown = {}
        for main in self.main():
            shown[main.label] = main
            if full := [s for s in self.at_other_sizes(main) if s.setting.size == FULL_LOAD]:
                shown[f"{main.label}, full load"] = max(full, key=lambda s: len(s.runs))
        return shown

    def of_kind(self, kind: type[Kind]) -> Iterator[tuple[str, Kind]]:
        return ((name, each) for name, each in self.reports if isinstance(each, kind))


def read_below(folders: Sequence[Path]) -> tuple[dict[str, Result], list[tuple[str, Report]]]:
    """The timings and the studies' reports, each by the name of its folder."""
    kinds = {study.REPORT.FILE_NAME: study.REPORT for study in STUDIES.values()}
    results, reports = {}, []
    formats = {record.FILE_NAME: record.FORMAT} | {name: k.FORMAT for name, k in kinds.items()}
    for folder, path in files.ours_below(folders, formats):
        if path.name == record.FILE_NAME:
            results[folder] = record.load(path.parent)
        else:
            reports.append((folder, kinds[path.name].load(path.parent)))
    if not results and not reports:
        raise InputError(f"there is no result below {', '.join(map(str, folders))}")
    return results, reports


def collect(folders: Sequence[Path]) -> Collection:
    return Collection(*read_below(folders))
