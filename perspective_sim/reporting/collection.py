"""The results below some folders, with the runs that differ only in their seed put together."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from perspective_sim.area.report import AreaReport
from perspective_sim.audit.study import Study
from perspective_sim.checking.report import CheckReport
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import BASELINE
from perspective_sim.config.sweep import axes_of
from perspective_sim.config.workload import EVALUATED
from perspective_sim.errors import InputError
from perspective_sim.leaks.matrix import Matrix
from perspective_sim.profiling.report import Profile
from perspective_sim.results import metrics, record
from perspective_sim.results.metrics import ALL, Metrics
from perspective_sim.results.record import Result
from perspective_sim.results.repeats import Estimate, estimate
from perspective_sim.results.report import Report
from perspective_sim.slabs.report import SlabStudy
from perspective_sim.survey.report import Survey

KINDS: tuple[type[Report], ...] = (
    Survey,
    Study,
    Matrix,
    CheckReport,
    AreaReport,
    SlabStudy,
    Profile,
)
# Schemes that are part of a control or a study, and have no place in the main figures.
SIDELINES = ("control-", "mitigation-", "tuning-")
OVERHEAD = "overhead_pct"
FULL_LOAD = "paper"  # a size
TEST_AND_COUNT = re.compile(r"([^=]+)=([0-9]{1,18})")
Kind = TypeVar("Kind", bound=Report)
Changes = tuple[tuple[str, Any], ...]  # to the paper's machine, by dotted key
ByTest = dict[str, Metrics]


@dataclass(frozen=True)
class Setting:
    workload: str
    engine: str
    size: str
    changes: Changes
    command: tuple[str, ...]  # which names the tests
    kernel: str  # the hash of the baseline's, which tells one Linux from another

    @property
    def load(self) -> dict[str, int]:
        """Each test's samples or requests."""
        counted = filter(None, map(TEST_AND_COUNT.fullmatch, self.command))
        return {match[1]: int(match[2]) for match in counted}

    @property
    def total_load(self) -> int:
        return sum(self.load.values())

    @property
    def but_for_load(self) -> "Setting":
        return replace(self, size="", command=())


@dataclass
class Series:
    """All that was measured in one setting."""

    setting: Setting
    runs: dict[str, dict[int, ByTest]] = field(default_factory=dict)  # by scheme and seed

    @property
    def label(self) -> str:
        return f"{self.setting.workload}, {self.setting.engine}"

    @property
    def tests(self) -> list[str]:
        every = (test for seeds in self.runs.values() for run in seeds.values() for test in run)
        return [test for test in dict.fromkeys(every) if test != ALL]

    @property
    def defences(self) -> list[str]:
        return [name for name in self.runs if name != BASELINE and not name.startswith(SIDELINES)]

    def gap(self, dearer: str, cheaper: str) -> Estimate | str | None:
        """In points of overhead, seed by seed."""
        ours, theirs = self.runs.get(dearer, {}), self.runs.get(cheaper, {})
        pairs = [(ours[seed][ALL], theirs[seed][ALL]) for seed in ours.keys() & theirs.keys()]
        if any(OVERHEAD not in each for pair in pairs for each in pair):
            return "failed"
        return estimate([a[OVERHEAD] - b[OVERHEAD] for a, b in pairs]) if pairs else None

    def derive(self, scheme: str, figure: Callable[[ByTest], float]) -> Estimate | str | None:
        """Over the seeds. None if it was not measured."""
        seeds = self.runs.get(scheme, {}).values()
        if any("failed" in run[ALL] for run in seeds):
            return "failed"
        try:
            return estimate([figure(run) for run in seeds]) if seeds else None
        except (KeyError, ZeroDivisionError):
            return None

    def get(self, scheme: str, metric: str) -> Estimate | str | None:
        return self.derive(scheme, lambda run: run[ALL][metric])


def flat(machine: dict[str, Any]) -> dict[str, Any]:
    return {key: values[0] for key, values in axes_of(machine) if values}


def _baseline_kernel(result: Result) -> str:
    run = result.schemes.get(BASELINE)
    return run.hashes.kernel if run and run.hashes else ""


def _place(series: Series) -> tuple[int, str, str]:
    name = series.setting.workload
    return (*EVALUATED, name).index(name), name, series.setting.engine


@dataclass
class Collection:
    results: dict[str, Result]  # by folder
    reports: dict[str, Report]
    series: list[Series] = field(init=False)

    def __post_init__(self) -> None:
        paper, found = flat(load_machine().model_dump()), dict[Setting, Series]()
        for result in self.results.values():
            changes = tuple((k, v) for k, v in flat(result.machine).items() if paper.get(k) != v)
            command, kernel = (*result.command,), _baseline_kernel(result)
            setting = Setting(result.workload, result.engine, result.size, changes, command, kernel)
            runs = found.setdefault(setting, Series(setting)).runs
            for scheme, run in result.schemes.items():
                seeds = runs.setdefault(scheme, {})
                if run.error or result.seed not in seeds:  # a repeat hides no failure
                    seeds[result.seed] = metrics.of_scheme(result, scheme)
        self.series = sorted(found.values(), key=_place)

    def main_changes(self) -> Changes:
        """The machine that has the most measurements."""
        counts = Counter[Changes]()
        for each in sorted(self.series, key=lambda each: len(each.setting.changes)):
            counts[each.setting.changes] += len(each.runs)
        return counts.most_common(1)[0][0] if counts else ()

    def fullest(self, schemes: Callable[[Series], Sequence[str]]) -> list[Series]:
        """On that machine, the series of each workload and engine that has most of these.

        Among equals, more seeds decide, and then the heavier load.
        """

        def extent(series: Series) -> tuple[int, int, int]:
            seeds = [len(series.runs[name]) for name in schemes(series)]
            return len(series.tests) * len(seeds), sum(seeds), series.setting.total_load

        rivals, changes = defaultdict[str, list[Series]](list), self.main_changes()
        for each in self.series:
            if each.setting.changes == changes:
                rivals[each.label].append(each)
        return [max(candidates, key=extent) for candidates in rivals.values()]

    def main(self) -> list[Series]:
        return self.fullest(lambda series: series.defences)

    def main_and_full_load(self) -> dict[str, Series]:
        """By label. The same workload at the paper's size follows a main series of another."""
        shown = {}
        for main in self.main():
            shown[main.label] = main
            alike = (s for s in self.series if s.setting.but_for_load == main.setting.but_for_load)
            full = [s for s in alike if s.setting.size == FULL_LOAD != main.setting.size]
            if full:
                shown[f"{main.label}, full load"] = max(full, key=lambda s: len(s.runs))
        return shown

    def of_kind(self, kind: type[Kind]) -> Iterator[tuple[str, Kind]]:
        return ((name, each) for name, each in self.reports.items() if isinstance(each, kind))


def collect(folders: Sequence[Path]) -> Collection:
    kinds, results, reports = {kind.FILE_NAME: kind for kind in KINDS}, {}, {}
    for top in folders:
        if not top.is_dir():
            raise InputError(f"{top} is not a folder")
        for path in sorted(top.rglob("*.json")):
            name = str(path.parent.relative_to(top) if len(folders) == 1 else path.parent)
            if path.name == record.FILE_NAME:
                results[name] = record.load(path.parent)
            elif path.name in kinds:
                reports[name] = kinds[path.name].load(path.parent)
    if not results and not reports:
        raise InputError(f"there is no result below {', '.join(map(str, folders))}")
    return Collection(results, reports)
