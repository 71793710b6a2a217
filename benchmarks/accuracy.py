"""How far the qemu engine's overheads are from gem5's, in the boot that both start from.

usage: accuracy.py GEM5_RESULT QEMU_RESULT [GEM5_RESULT QEMU_RESULT ...]
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean

from perspective_sim.config.machine import Hardware
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.results import precision, promises, record
from perspective_sim.results.record import Result
from perspective_sim.results.tables import render_table

# Every other test of LEBench's quick size. The model was developed against these alone.
DEVELOPMENT = {
    "getpid", "thread", "send-1", "recv-1", "read-1", "write-1", "mmap-1", "mmap-1000",
    "munmap-10", "page-fault-10", "select-10", "poll-10", "epoll-10",
}  # fmt: skip
# An error is acceptable if it is within these points, or within this share of gem5's overhead.
POINTS, SHARE = 2, 0.15


@dataclass(frozen=True)
class Cell:
    """One scheme's overheads in some tests."""

    gem5: list[float]
    qemu: list[float]

    @property
    def error(self) -> float:
        return fmean(abs(g - q) for g, q in zip(self.gem5, self.qemu, strict=True))

    @property
    def error_of_mean(self) -> float:
        return fmean(self.qemu) - fmean(self.gem5)

    @property
    def acceptable(self) -> bool:
        return self.error <= max(POINTS, SHARE * abs(fmean(self.gem5)))


def cells(gem5: Result, qemu: Result, tests: list[str]) -> dict[str, Cell]:
    """By scheme."""

    def first_boot(result: Result, scheme: str) -> list[float]:
        by_test = precision.overheads(result.schemes, scheme)
        return [by_test[test][0] for test in tests]

    schemes = [name for name in gem5.schemes if name != UNSAFE and name in qemu.schemes]
    return {name: Cell(first_boot(gem5, name), first_boot(qemu, name)) for name in schemes}


def ranked_alike(column: dict[str, Cell]) -> dict[tuple[str, str], bool]:
    """For each two schemes that either engine has POINTS apart."""
    means = {name: (fmean(cell.gem5), fmean(cell.qemu)) for name, cell in column.items()}
    means[UNSAFE] = (0, 0)
    gaps = {
        (a, b): (means[a][0] - means[b][0], means[a][1] - means[b][1])
        for a, b in combinations(means, 2)
    }
    return {pair: g * q > 0 for pair, (g, q) in gaps.items() if max(abs(g), abs(q)) >= POINTS}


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
    column = cells(gem5, qemu, tests)

    def row(index: int, test: str) -> list[str]:
        cycles = [f"{r.schemes[UNSAFE].tests[test].by_boot[0]:,.0f}" for r in (gem5, qemu)]
        both = [f"{cell.gem5[index]:+.1f} / {cell.qemu[index]:+.1f}" for cell in column.values()]
        return [test, " / ".join(cycles), *both]

    rows = [row(index, test) for index, test in enumerate(tests)]
    stops = {scheme: promises.in_words(gem5, scheme) for scheme in column}
    rows.append([promises.HEADING, "", *stops.values()])
    yield render_table(f"{title}: overhead in %, gem5 / qemu", ["test", "cycles", *column], rows)

    rows = []
    for scheme, cell in column.items():
        figures = (f"{x:.1f}" for x in (fmean(cell.gem5), fmean(cell.qemu), cell.error))
        rows.append([scheme, *figures, "yes" if cell.acceptable else "no", stops[scheme]])
    headings = ["scheme", "gem5 mean", "qemu mean", "mean absolute error", "acceptable"]
    yield render_table(f"{title}: error in points", [*headings, promises.HEADING], rows)
    yield promises.key_to(stops.values())

    swapped = [" and ".join(pair) for pair, alike in ranked_alike(column).items() if not alike]
    yield f"Schemes {POINTS} points apart that the engines rank differently: {swapped or 'none'}"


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
        if gem5.seed != qemu.seed:
            parser.error("the two engines began with different seeds")
        for scheme in sorted(gem5.schemes.keys() & qemu.schemes.keys() - {UNSAFE}):
            if hardware(gem5, scheme) != hardware(qemu, scheme):
                parser.error(f"{scheme} had other hardware settings on gem5 than on qemu")
        for name, members in groups_of_tests(gem5, qemu).items():
            if name == "development" or not args.development:
                print(*compare(gem5, qemu, members, f"{gem5.workload}, {name}"), "", sep="\n\n")


if __name__ == "__main__":
    main()
