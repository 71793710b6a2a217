"""One experiment: the results that differ in nothing but their seed and their choice of schemes."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from operator import itemgetter
from typing import Any

from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.config.scheme_file import REMARKS
from perspective_sim.config.sweep import axes_of
from perspective_sim.config.traits import Traits
from perspective_sim.results import metrics, promises
from perspective_sim.results.metrics import ALL, Metrics
from perspective_sim.results.record import Result
from perspective_sim.results.repeats import Estimate, estimate

# Schemes that are part of a control or a study, and have no place in the main figures.
CONTROL_PREFIXES = ("control-", "mitigation-", "tuning-")
OVERHEAD = "overhead_pct"
OWN_IMAGE = "image"  # the workload of `run --image`, whatever the image and its command
TEST_AND_COUNT = re.compile(r"([^=]+)=([0-9]{1,18})")
Changes = tuple[tuple[str, Any], ...]  # to the paper's machine, by dotted key
ByTest = dict[str, Metrics]


def flat(machine: dict[str, Any]) -> dict[str, Any]:
    return {key: values[0] for key, values in sorted(axes_of(machine), key=itemgetter(0)) if values}


@cache
def _papers_machine() -> dict[str, Any]:
    return flat(load_machine().model_dump())


def changes_of(machine: dict[str, Any]) -> Changes:
    return tuple((k, v) for k, v in flat(machine).items() if _papers_machine().get(k) != v)


@dataclass(frozen=True)
class Subject:
    """What was measured, and with what. Each has its own row in the main figures."""

    workload: str
    engine: str
    engine_version: str
    image: str  # its hash
    program: tuple[str, ...]  # the command, if the workload's name does not stand for one
    neighbours: int


@dataclass(frozen=True)
class Setting:
    subject: Subject
    size: str
    changes: Changes
    command: tuple[str, ...]  # which names the tests
    kernel: str  # the hash of the baseline's, which tells one Linux from another
    statistic: str | None

    @classmethod
    def of(cls, result: Result) -> "Setting":
        baseline = result.schemes.get(UNSAFE)
        kernel = baseline.hashes.kernel if baseline and baseline.hashes else ""
        image = next((run.hashes.image for run in result.schemes.values() if run.hashes), "")
        command = tuple(result.command)
        program = command[:-1] if result.workload == OWN_IMAGE else ()
        subject = Subject(
            result.workload,
            result.engine,
            result.engine_version,
            image,
            program,
            len(result.neighbours),
        )
        changes = changes_of(result.machine)
        return cls(subject, result.size, changes, command, kernel, result.statistic)

    @property
    def workload(self) -> str:
        return self.subject.workload

    @property
    def but_for_load(self) -> "Setting":
        return replace(self, size="", command=())


def _recipe(result: Result, scheme: str) -> str:
    """All that tells two schemes of one name apart, on machines that may differ."""
    run, machine = result.schemes[scheme], result.machine.get("hardware", {})
    definition = {
        key: value for key, value in run.definition.items() if key not in ("name", *REMARKS)
    }
    # A sweep pins some of the baseline's hardware, which it does not use.
    own = {} if definition.get("policy") == UNSAFE else definition.get("hardware", {})
    definition["hardware"] = {key: value for key, value in own.items() if machine.get(key) != value}
    built = run.hashes.model_dump(exclude={"configuration"}) if run.hashes else None
    return json.dumps([definition, built], sort_keys=True)


def _cycles(run: ByTest) -> dict[str, float]:
    return {test: figures["cycles"] for test, figures in run.items() if test != ALL}


def _weight(run: ByTest) -> tuple[bool, float]:
    """Among repeats of a seed, a failure is never hidden. Else the counters of most boots count."""
    overall = run[ALL]
    return "failed" in overall, overall.get("boots", 1) if "instructions" in overall else 0


@dataclass(eq=False)
class Series:
    setting: Setting
    folders: list[str] = field(default_factory=list)
    runs: dict[str, dict[int, ByTest]] = field(default_factory=dict)  # by scheme and seed
    recipes: dict[str, str] = field(default_factory=dict)  # by scheme
    traits: dict[str, Traits] = field(default_factory=dict)  # likewise
    baselines: dict[str, str] = field(default_factory=dict)  # likewise
    label: str = ""  # in the main figures
    name: str = ""  # which no other series has

    @classmethod
    def of(cls, folder: str, result: Result, setting: Setting) -> "Series":
        runs = {name: metrics.by_seed(result, name) for name in result.schemes}
        recipes = {name: _recipe(result, name) for name in result.schemes}
        traits = {name: promises.traits_of(result, name) for name in result.schemes}
        baselines = {name: run.baseline for name, run in result.schemes.items()}
        return cls(setting, [folder], runs, recipes, traits, baselines)

    def agrees_with(self, other: "Series") -> bool:
        """Whether a scheme's name means the same in both."""
        return all(other.recipes.get(name, ours) == ours for name, ours in self.recipes.items())

    def can_take(self, other: "Series") -> bool:
        """The engines are deterministic, so a seed with other times is of another experiment."""
        repeats = (
            (_cycles(run), _cycles(self.runs.get(scheme, {}).get(seed, {})))
            for scheme, seeds in other.runs.items()
            for seed, run in seeds.items()
        )
        return self.agrees_with(other) and all(a == b for a, b in repeats if a and b)

    def take(self, other: "Series") -> None:
        self.folders += other.folders
        self.recipes |= other.recipes
        self.traits |= other.traits
        self.baselines |= other.baselines
        for scheme, theirs in other.runs.items():
            ours = self.runs.setdefault(scheme, {})
            for seed, run in theirs.items():
                ours[seed] = max(ours.get(seed, run), run, key=_weight)

    @property
    def tests(self) -> list[str]:
        every = (test for seeds in self.runs.values() for run in seeds.values() for test in run)
        return [test for test in dict.fromkeys(every) if test != ALL]

    @property
    def load(self) -> dict[str, int]:
        """Each test's samples or requests. Other words of the command may look like those."""
        counted = filter(None, map(TEST_AND_COUNT.fullmatch, self.setting.command))
        tests = self.tests  # none if every run failed
        return {m[1]: int(m[2]) for m in counted if not tests or metrics.row_of(m[1]) in tests}

    @property
    def total_load(self) -> int:
        return sum(self.load.values())

    @property
    def arguments(self) -> list[str]:
        """The command without its tests."""
        counts = {f"{test}={count}" for test, count in self.load.items()}
        return [word for word in self.setting.command if word not in counts]

    @property
    def defences(self) -> list[str]:
        return [
            name for name in self.runs if name != UNSAFE and not name.startswith(CONTROL_PREFIXES)
        ]

    @property
    def compared(self) -> list[str]:
        """All but the controls and the single steps."""
        return [name for name in self.runs if self.traits[name].listed]

    @property
    def stops(self) -> dict[str, str]:
        """By scheme, in words."""
        return {name: str(each.stopped or promises.UNKNOWN) for name, each in self.traits.items()}

    def stops_of(self, scheme: str) -> str:
        return self.stops.get(scheme, promises.UNKNOWN)

    def gap(self, dearer: str, cheaper: str) -> Estimate | str | None:
        """In points of overhead, seed by seed."""
        ours, theirs = self.runs.get(dearer, {}), self.runs.get(cheaper, {})
        pairs = [(ours[seed][ALL], theirs[seed][ALL]) for seed in ours.keys() & theirs.keys()]
        if any(OVERHEAD not in each for pair in pairs for each in pair):
            return "failed"
        return estimate([a[OVERHEAD] - b[OVERHEAD] for a, b in pairs]) if pairs else None

    def derive(self, scheme: str, figure: Callable[[ByTest], float]) -> Estimate | str | None:
        """Over the seeds that have it. None if it was not measured."""
        seeds = self.runs.get(scheme, {}).values()
        if any("failed" in run[ALL] for run in seeds):
            return "failed"
        values = []
        for run in seeds:
            with suppress(KeyError, ZeroDivisionError):
                values.append(figure(run))
        return estimate(values) if values else None

    def get(self, scheme: str, metric: str) -> Estimate | str | None:
        return self.derive(scheme, lambda run: run[ALL][metric])


def stops_under(
    scheme: str, rows: Iterable[Series], columns: Iterable[str]
) -> dict[str, dict[str, str]]:
    """For a chart that has a row for each series, and all its columns of one scheme."""
    names = list(columns)
    return {each.label: dict.fromkeys(names, each.stops_of(scheme)) for each in rows}
