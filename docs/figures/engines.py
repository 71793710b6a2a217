"""The qemu engine against gem5, with seed 0."""

from functools import cache
from statistics import fmean

import accuracy  # benchmarks/accuracy.py

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.config.workload import EVALUATED
from perspective_sim.results import record
from perspective_sim.results.record import Result

from . import stored
from .markdown import bullets, code, listed, number, table, workload_name
from .stored import main_folder

WORST_TESTS = 8


def gem5_folder(workload: str) -> str:
    return f"paper-gem5/schemes/{workload}"


@cache
def _results() -> list[tuple[Result, Result]]:
    """gem5's and the qemu engine's, for each workload that gem5 has run."""
    pairs = ([stored.RESULTS / f(name) for f in (gem5_folder, main_folder)] for name in EVALUATED)
    return [(record.load(gem5), record.load(qemu)) for gem5, qemu in pairs if gem5.exists()]


def _columns() -> dict[str, dict[str, accuracy.Cell]]:
    return {
        f"{workload_name(gem5.workload)}, {group}": accuracy.cells(gem5, qemu, tests)
        for gem5, qemu in _results()
        for group, tests in accuracy.groups_of_tests(gem5, qemu).items()
    }


def _whole_workloads() -> dict[str, dict[str, accuracy.Cell]]:
    return {
        workload_name(gem5.workload): accuracy.cells(gem5, qemu, list(gem5.schemes[UNSAFE].tests))
        for gem5, qemu in _results()
    }


def workloads() -> str:
    return listed(_whole_workloads())


def acceptable() -> str:
    cells = [cell for column in _columns().values() for cell in column.values()]
    return f"{sum(cell.acceptable for cell in cells)} of {len(cells)}"


def _gaps_of_means() -> list[float]:
    return [abs(c.error_of_mean) for each in _whole_workloads().values() for c in each.values()]


def errors_of_means() -> str:
    gaps = _gaps_of_means()
    return f"{fmean(gaps):.1f} points from gem5's on average, and {max(gaps):.1f} at most"


def errors() -> str:
    def shown(cell: accuracy.Cell) -> str:
        error = number(cell.error) if cell.acceptable else f"**{number(cell.error)}**"
        return f"{number(fmean(cell.gem5))} / {number(fmean(cell.qemu))}, {error}"

    columns = _columns()
    rows = (
        [code(scheme), *(shown(column[scheme]) for column in columns.values())]
        for scheme in stored.schemes(gem5_folder("lebench"))
    )
    return table(["scheme", *columns], rows)


def summary() -> str:
    gaps, columns = _gaps_of_means(), _whole_workloads().values()
    pairs = [a for column in columns for a in accuracy.ranked_alike(column).values()]

    def baseline_error(gem5: Result, qemu: Result) -> str:
        reference, estimate = (result.schemes[UNSAFE].tests for result in (gem5, qemu))
        worst = max(abs(estimate[t].by_boot[0] / reference[t].cycles - 1) for t in reference)
        return f"{worst:.1%} on {workload_name(gem5.workload)}"

    return bullets(
        f"""{acceptable()} errors are within {accuracy.POINTS} points, or within
        {accuracy.SHARE:.0%} of gem5's overhead. The others are in bold.""",
        f"""A scheme's mean over a whole workload is {errors_of_means()}. It is within 1 point in
        {sum(gap <= 1 for gap in gaps)} of {len(gaps)} cases.""",
        f"""Of the {len(pairs)} pairs of schemes that are {accuracy.POINTS} points apart on a
        workload, the engines rank {sum(pairs)} alike.""",
        f"""Under `unsafe`, the cycles of every test are within
        {listed(baseline_error(*each) for each in _results())}.""",
    )


def other_defences() -> str:
    """Both engines ran just these tests, so a cell compares the very same guest."""
    folders = ("paper-gem5/defences/lebench", "paper/short-tests/lebench")
    gem5 = record.load(stored.RESULTS / folders[0])
    baselines = {run.baseline for run in gem5.schemes.values()}

    def row(scheme: str) -> list[str]:
        tests = stored.series(folders[0]).tests
        pairs = [[stored.mean(folder, scheme, test=test) for folder in folders] for test in tests]
        means = (number(stored.mean(folder, scheme)) for folder in folders)
        return [code(scheme), *means, number(fmean(abs(a - b) for a, b in pairs))]

    rows = (row(scheme) for scheme in gem5.schemes if scheme not in baselines)
    return table(["scheme", "gem5", "qemu", "error"], rows)


def worst_tests() -> str:
    gem5, qemu = _results()[0]
    tests = list(gem5.schemes[UNSAFE].tests)
    every = [
        (test, scheme, reference, estimate)
        for scheme, cell in accuracy.cells(gem5, qemu, tests).items()
        for test, reference, estimate in zip(tests, cell.gem5, cell.qemu, strict=True)
    ]
    rows = (
        [code(test), code(scheme), number(reference, ".0f"), number(estimate, ".0f")]
        for test, scheme, reference, estimate in sorted(every, key=lambda e: -abs(e[2] - e[3]))
    )
    headings = ["test", "scheme", "gem5", "qemu"]
    return table(headings, list(rows)[:WORST_TESTS], text_columns=(0, 1))
