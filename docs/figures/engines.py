"""The qemu engine against gem5, with seed 0."""

from statistics import fmean

import accuracy  # benchmarks/accuracy.py

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.results import record
from perspective_sim.results.record import Result

from . import stored
from .loads import scaled_folder
from .markdown import bullets, code, number, span, table, workload_name
from .stored import main_folder

WORKLOADS = ("lebench", "nginx", "memcached")
WITH_VIEWS = ("perspective-static", "perspective", "perspective++", "perspective-tuned")


def gem5_folder(workload: str) -> str:
    return f"paper-gem5/schemes/{workload}"


def _both(workload: str) -> tuple[Result, Result]:
    gem5 = record.load(stored.RESULTS / gem5_folder(workload))
    return gem5, record.load(stored.RESULTS / main_folder(workload))


def _shortfall(workload: str, scheme: str, qemu_folder: str) -> float:
    """How many points less the qemu engine's mean overhead is."""
    return stored.mean(gem5_folder(workload), scheme) - stored.first_seed(qemu_folder, scheme)


def largest_gap(workload: str, qemu_folder: str | None = None) -> float:
    folder = qemu_folder or main_folder(workload)
    return max(abs(_shortfall(workload, s, folder)) for s in stored.schemes(gem5_folder(workload)))


def shortfall_on_nginx() -> str:
    return span((_shortfall("nginx", scheme, main_folder("nginx")) for scheme in WITH_VIEWS), ".0f")


def errors() -> str:
    def cell(gem5: Result, qemu: Result, tests: list[str], scheme: str) -> str:
        reference, estimate = (accuracy.overheads(each, scheme, tests) for each in (gem5, qemu))
        error = accuracy.mean_error(reference, estimate)
        return f"{number(fmean(reference))} / {number(fmean(estimate))}, {number(error)}"

    columns = {
        f"{workload_name(gem5.workload)}, {group}": (gem5, qemu, tests)
        for gem5, qemu in map(_both, WORKLOADS)
        for group, tests in accuracy.groups_of_tests(gem5, qemu).items()
    }
    rows = (
        [code(scheme), *(cell(gem5, qemu, tests, scheme) for gem5, qemu, tests in columns.values())]
        for scheme in stored.schemes(gem5_folder("lebench"))
    )
    return table(["scheme", *columns], rows)


def _baseline_error_pct(workload: str) -> float:
    gem5, qemu = (result.schemes[UNSAFE].tests for result in _both(workload))
    return max(100 * abs(qemu[test].cycles / gem5[test].cycles - 1) for test in gem5)


def summary() -> str:
    lebench = _baseline_error_pct("lebench")
    servers = max(map(_baseline_error_pct, WORKLOADS[1:]))
    return bullets(
        f"""Under `unsafe`, the qemu engine's cycles are within {lebench:.1f}%
        of gem5's in every test of LEBench, and within {servers:.1f}% on nginx and memcached.""",
        f"""Errors of opposite sign cancel in the mean over all of LEBench, where the engines are
        at most {largest_gap("lebench"):.1f} points apart.""",
        f"""On nginx, the qemu engine makes Perspective look {shortfall_on_nginx()} points cheaper.
        At the heavier `quick-x32` size, it has every scheme within
        {largest_gap("nginx", scaled_folder("nginx", 32)):.1f} points of gem5's `quick`.""",
    )


def single_tests() -> str:
    """The tests of LEBench that the page discusses."""
    shown = {
        "read-1": ["stt"],
        "write-1": ["bookkeeping", "perspective-static", "perspective"],
        "getpid": ["spot"],
        "poll-1000": ["fence", "dom", "spot-nopti"],
        "select-1000": ["stt", "perspective"],
    }
    folders = (gem5_folder("lebench"), main_folder("lebench"), scaled_folder("lebench", 8))
    rows = (
        [
            code(test),
            code(scheme),
            *(number(stored.first_seed(folder, scheme, test=test), ".0f") for folder in folders),
        ]
        for test, schemes in shown.items()
        for scheme in schemes
    )
    return table(["test", "scheme", "gem5", "qemu", "qemu, `quick-x8`"], rows, text_columns=(0, 1))
