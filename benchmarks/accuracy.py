"""How far the qemu engine's overheads are from gem5's.

usage: accuracy.py GEM5_RESULT QEMU_RESULT [GEM5_RESULT QEMU_RESULT ...]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from perspective_sim.config.machine import Hardware
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.results import metrics, promises, record
from perspective_sim.results.record import Result
from perspective_sim.results.tables import render_table

# Every other test of LEBench's quick size. The model was developed against these alone.
DEVELOPMENT = {
    "getpid", "thread", "send-1", "recv-1", "read-1", "write-1", "mmap-1", "mmap-1000",
    "munmap-10", "page-fault-10", "select-10", "poll-10", "epoll-10",
}  # fmt: skip


def overheads(result: Result, scheme: str, tests: list[str]) -> list[float]:
    figures = metrics.of_scheme(result, scheme)
    return [figures[metrics.row_of(test)]["overhead_pct"] for test in tests]


def mean_error(reference: list[float], estimate: list[float]) -> float:
    return fmean(abs(g - q) for g, q in zip(reference, estimate, strict=True))


def groups_of_tests(gem5: Result, qemu: Result) -> dict[str, list[str]]:
    """The tests that both ran, by whether the model was developed against them."""
    tests = [t for t in gem5.schemes[UNSAFE].tests if t in qemu.schemes[UNSAFE].tests]
    groups = {
        "development": [test for test in tests if test in DEVELOPMENT],
        "held out": [test for test in tests if test not in DEVELOPMENT],
    }
    return {name: members for name, members in groups.items() if members}


def hardware(result: Result, scheme: str) -> Hardware | None:
    settings = promises.settings_of(result, scheme)
    return settings[1] if settings else None


def compare(gem5: Result, qemu: Result, tests: list[str], title: str) -> Iterator[str]:
    schemes = [name for name in gem5.schemes if name != UNSAFE and name in qemu.schemes]
    pairs = {s: (overheads(gem5, s, tests), overheads(qemu, s, tests)) for s in schemes}

    def row(index: int, test: str) -> list[str]:
        cycles = [f"{r.schemes[UNSAFE].tests[test].cycles:,.0f}" for r in (gem5, qemu)]
        both = [f"{g[index]:+.1f} / {q[index]:+.1f}" for g, q in pairs.values()]
        return [test, " / ".join(cycles), *both]

    rows = [row(index, test) for index, test in enumerate(tests)]
    stops = {scheme: promises.in_words(gem5, scheme) for scheme in schemes}
    rows.append([promises.HEADING, "", *stops.values()])
    yield render_table(f"{title}: overhead in %, gem5 / qemu", ["test", "cycles", *schemes], rows)

    rows = []
    for scheme, (reference, estimate) in pairs.items():
        figures = (fmean(reference), fmean(estimate), mean_error(reference, estimate))
        rows.append([scheme, *(f"{x:.1f}" for x in figures), stops[scheme]])
    headings = ["scheme", "gem5 mean", "qemu mean", "mean absolute error"]
    yield render_table(f"{title}: error in points", [*headings, promises.HEADING], rows)
    yield promises.key_to(stops.values())

    for side, result in enumerate((gem5, qemu)):
        means = {UNSAFE: 0.0} | {scheme: fmean(pair[side]) for scheme, pair in pairs.items()}
        yield f"Rank by {result.engine}: {' < '.join(sorted(means, key=means.__getitem__))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="folders, in pairs")
    parser.add_argument("--development", action="store_true", help="show nothing that is held out")
    args = parser.parse_args()
    results = [record.load(folder) for folder in args.results]
    if [result.engine for result in results] != ["gem5", "qemu"] * (len(results) // 2):
        parser.error("give pairs of results: gem5's, then qemu's")
    if any(result.failures for result in results):
        parser.error("a result has a failed run")

    for gem5, qemu in zip(results[::2], results[1::2], strict=True):
        for scheme in sorted(gem5.schemes.keys() & qemu.schemes.keys() - {UNSAFE}):
            if hardware(gem5, scheme) != hardware(qemu, scheme):
                parser.error(f"{scheme} had other hardware settings on gem5 than on qemu")
        for name, members in groups_of_tests(gem5, qemu).items():
            if name == "development" or not args.development:
                print(*compare(gem5, qemu, members, f"{gem5.workload}, {name}"), "", sep="\n\n")


if __name__ == "__main__":
    main()
