"""The timings in results/. A figure that is missing, or whose run failed, is an error."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from statistics import fmean

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.paths import ROOT
from perspective_sim.report.collection import Collection, collect
from perspective_sim.report.series import OVERHEAD, Series
from perspective_sim.results import record
from perspective_sim.results.metrics import ALL
from perspective_sim.results.repeats import Estimate

RESULTS = ROOT / "results"
# Parts of the sweep `paper` that add schemes to the experiments of its part `schemes`.
FURTHER_PARTS = ("defences", "coverage", "controls", "tuning-steps", "unknown-memory")
JOINED = "paper/joined/nginx-joined"  # the server and its client in one container


def main_folder(workload: str) -> str:
    return f"paper/schemes/{workload}"


def results_of(folder: str | Path) -> Collection:
    """Those at or below a folder of results/. A main folder brings the further parts along."""
    folders = [RESULTS / folder]
    if folder == main_folder(workload := Path(folder).name):
        folders += filter(Path.exists, (RESULTS / "paper" / p / workload for p in FURTHER_PARTS))
    return collect(folders)


@cache
def series(folder: str | Path) -> Series:
    """Their one experiment, with all its seeds."""
    if len(found := results_of(folder).series) != 1:
        raise LookupError(f"{RESULTS / folder} has {len(found)} experiments, and not one")
    return found[0]


def schemes(folder: str | Path) -> list[str]:
    """Those of that very folder."""
    return [name for name in record.load(RESULTS / folder).schemes if name != UNSAFE]


def _measured(figure: Estimate | str | None, what: str, folder: str | Path) -> Estimate:
    if not isinstance(figure, Estimate):
        raise LookupError(f"{RESULTS / folder} has no {what}: {figure or 'it was not run'}")
    return figure


def estimate(folder: str | Path, scheme: str, metric: str = OVERHEAD, test: str = ALL) -> Estimate:
    figure = series(folder).derive(scheme, lambda run: run[test][metric])
    return _measured(figure, f"{metric} of {scheme}", folder)


def mean(folder: str, scheme: str, metric: str = OVERHEAD, test: str = ALL) -> float:
    """Over the seeds."""
    return estimate(folder, scheme, metric, test).mean


def gap(folder: str, dearer: str, cheaper: str) -> Estimate:
    return _measured(series(folder).gap(dearer, cheaper), f"{dearer} and {cheaper}", folder)


def first_seed(folder: str, scheme: str, metric: str = OVERHEAD, test: str = ALL) -> float:
    """To compare with an experiment that has no other seed."""
    return series(folder).runs[scheme][0][test][metric]


def throughput_lost(folders: Iterable[str], scheme: str) -> float:
    """In %, as a mean of those servers, which is how the papers give it."""
    overheads = (mean(folder, scheme) for folder in folders)
    return fmean(100 * overhead / (100 + overhead) for overhead in overheads)


def requests_a_second(folder: str) -> float:
    """Under `unsafe`, as a mean of the server's tests."""
    tests = series(folder).tests
    return fmean(mean(folder, UNSAFE, "operations_per_second", test) for test in tests)
