"""The figures that follow from a result, and results.csv, which has one on each row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from statistics import fmean

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.files import write_whole
from perspective_sim.results import promises
from perspective_sim.results.record import Result
from perspective_sim.results.report import Row, tidy_table

ALL = "all"
HOLDS = "holds_"

Metrics = dict[str, float]


def row_of(test: str) -> str:
    """What a test is called among the figures, where "all" is taken. No test's name has a space."""
    return f"{test} (test)" if test == ALL else test


def _rates(counters: Mapping[str, int]) -> Metrics:
    """Each counter, holds per 1,000 instructions ("pki"), and the hit rates."""
    rates: Metrics = dict(counters)
    if instructions := counters.get("instructions"):
        holds = {name: count for name, count in counters.items() if name.startswith(HOLDS)}
        for name, count in (holds | {"holds": sum(holds.values())}).items():
            rates[f"{name}_pki"] = 1000 * count / instructions
    if busy := counters.get("busy_cycles"):
        rates["kernel_share_pct"] = 100 * counters["kernel_cycles"] / busy
    for cache in ("isv", "dsv"):
        hits, misses = (counters.get(f"{cache}_{outcome}", 0) for outcome in ("hits", "misses"))
        if hits + misses:
            rates[f"{cache}_hit_pct"] = 100 * hits / (hits + misses)
    return rates


def of_scheme(result: Result, scheme: str) -> dict[str, Metrics]:
    """By test. Under "all", overhead is the mean over the tests, and rates are of summed counts."""
    run = result.schemes[scheme]
    baseline = result.schemes.get(run.baseline)
    if run.error:
        return {ALL: {"failed": 1}}

    by_test: dict[str, Metrics] = {}
    summed: Counter[str] = Counter()
    for test, timing in run.tests.items():
        metrics: Metrics = {"cycles": timing.cycles}
        if baseline and test in baseline.tests:
            metrics["overhead_pct"] = 100 * (timing.cycles / baseline.tests[test].cycles - 1)
        metrics["operations_per_second"] = result.machine["core"]["clock_mhz"] * 1e6 / timing.cycles
        metrics["converged"] = int(timing.converged)
        by_test[row_of(test)] = metrics | _rates(timing.counters)
        summed.update(timing.counters)

    overheads = [m["overhead_pct"] for m in by_test.values() if "overhead_pct" in m]
    overall = {"overhead_pct": fmean(overheads)} if overheads else {}
    if stopped := promises.stopped(result, scheme):
        overall |= {"attacks_stopped": stopped.count, "attacks_planted": stopped.total}
    return by_test | {ALL: overall | _rates(summed) | dict(run.totals)}


def rows(result: Result) -> Iterator[Row]:
    return (
        (result.workload, test, scheme, metric, value)
        for scheme in result.schemes
        for test, metrics in of_scheme(result, scheme).items()
        for metric, value in metrics.items()
    )


def to_csv(result: Result) -> str:
    return tidy_table(result.engine, rows(result))


def save_csv(result: Result, folder: Path) -> None:
    write_whole(folder / "results.csv", to_csv(result))


def other_baselines(results: Iterable[Result]) -> list[str]:
    """A sentence for each scheme whose overhead is not against `unsafe`."""
    runs = (pair for result in results for pair in result.schemes.items())
    pairs = dict.fromkeys((name, run.baseline) for name, run in runs if run.baseline != UNSAFE)
    return [f"The overhead of {name} is against {baseline}." for name, baseline in pairs]
