"""The figures that follow from a result, and results.csv, which has one on each row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.files import write_whole
from perspective_sim.results import precision, promises
from perspective_sim.results.record import Result
from perspective_sim.results.repeats import estimate
from perspective_sim.results.report import Row, tidy_table

ALL = "all"
HOLDS = "holds_"
STACK = "stack_"

Metrics = dict[str, float]


def row_of(test: str) -> str:
    """What a test is called among the figures, where "all" is taken. No test's name has a space."""
    return f"{test} (test)" if test == ALL else test


def _rates(counters: Mapping[str, float]) -> Metrics:
    """Each counter, holds per 1,000 instructions ("pki"), the CPI stack and the hit rates."""
    rates: Metrics = dict(counters)
    if instructions := counters.get("instructions"):
        holds = {name: count for name, count in counters.items() if name.startswith(HOLDS)}
        for name, count in (holds | {"holds": sum(holds.values())}).items():
            rates[f"{name}_pki"] = 1000 * count / instructions
        stack = {name: count for name, count in counters.items() if name.startswith(STACK)}
        for name, count in stack.items():
            rates[f"cpi_{name.removeprefix(STACK)}"] = count / instructions
        if stack:
            rates["cpi"] = sum(stack.values()) / instructions
    if busy := counters.get("busy_cycles"):
        rates["kernel_share_pct"] = 100 * counters["kernel_cycles"] / busy
    for cache in ("isv", "dsv"):
        hits, misses = (counters.get(f"{cache}_{outcome}", 0) for outcome in ("hits", "misses"))
        if hits + misses:
            rates[f"{cache}_hit_pct"] = 100 * hits / (hits + misses)
    return rates


def _overhead(by_boot: Sequence[float]) -> Metrics:
    if not by_boot:
        return {}
    found = estimate(by_boot)
    interval = {} if found.margin is None else {"overhead_ci_pct": found.margin}
    return {"overhead_pct": found.mean} | interval


def _times(result: Result, cycles: float, overheads: Sequence[float]) -> Metrics:
    rate = result.machine["core"]["clock_mhz"] * 1e6 / cycles
    return {"cycles": cycles} | _overhead(overheads) | {"operations_per_second": rate}


def _of_one_boot(counters: Mapping[str, int], boots: int) -> Metrics:
    return {
        name: count / boots if count % boots else count // boots for name, count in counters.items()
    }


def of_scheme(result: Result, scheme: str) -> dict[str, Metrics]:
    """By test. Under "all", overhead is the mean over the tests, and rates are of summed counts."""
    run = result.schemes[scheme]
    if run.error:
        return {ALL: {"failed": 1}}

    overheads = precision.overheads(result.schemes, scheme)
    by_test: dict[str, Metrics] = {}
    summed: Counter[str] = Counter()
    for test, timing in run.tests.items():
        metrics = _times(result, timing.cycles, overheads.get(test, []))
        metrics["converged"] = int(timing.converged)
        by_test[row_of(test)] = metrics | _rates(_of_one_boot(timing.counters, run.boots))
        summed.update(timing.counters)

    overall = _overhead(precision.mean_overheads(result.schemes, scheme))
    if run.boots > 1:
        overall["boots"] = run.boots
    if stopped := promises.stopped(result, scheme):
        overall |= {"attacks_stopped": stopped.count, "attacks_planted": stopped.total}
    return by_test | {ALL: overall | _rates(_of_one_boot(summed, run.boots)) | dict(run.totals)}


def by_seed(result: Result, scheme: str) -> dict[int, dict[str, Metrics]]:
    """Each boot's times and overheads, by test. The first also has the figures of all boots."""
    run, whole = result.schemes[scheme], of_scheme(result, scheme)
    if run.error or run.boots < 2:
        return {result.seed: whole}
    overheads = precision.overheads(result.schemes, scheme)
    means = precision.mean_overheads(result.schemes, scheme)
    found = {}
    for boot in range(run.boots):
        this = slice(boot, boot + 1)
        found[result.seed + boot] = {
            row_of(test): _times(result, timing.by_boot[boot], overheads.get(test, [])[this])
            for test, timing in run.tests.items()
        } | {ALL: _overhead(means[this])}
    found[result.seed] = {row: whole[row] | own for row, own in found[result.seed].items()}
    return found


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
