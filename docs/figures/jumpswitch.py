"""JumpSwitches: their costs, hit rates and worker, and what the paper's other kinds would find."""

import csv
from functools import cache
from itertools import groupby
from statistics import fmean, median

from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.results import record
from perspective_sim.results.repeats import Estimate, estimate

from . import markdown, stored
from .markdown import bullets, code, listed, number, paragraph, span, table, workload_name

INLINE, OUTLINE, SEARCH = KINDS = ("jumpswitch-inline", "jumpswitch", "jumpswitch-search")
BASELINE, RETPOLINES = "unsafe-rehearsed", "retpolines-rehearsed"
FOLDERS = {
    "lebench": "jumpswitch/lebench/lebench",
    "nginx": "jumpswitch/others/nginx",
    "redis": "jumpswitch/others/redis",
}
FILTERS = "jumpswitch/others/call-sites"
WORKLOADS = tuple(FOLDERS)


@cache
def _rows(name: str) -> list[dict[str, str]]:
    with (stored.RESULTS / "jumpswitch" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def _count(workload: str, scheme: str, what: str) -> int:
    [row] = (r for r in _rows("hits") if (r["workload"], r["scheme"]) == (workload, scheme))
    return int(row[what])


def _share(workload: str, scheme: str, part: str, whole: str = "branches") -> float:
    return 100 * _count(workload, scheme, part) / _count(workload, scheme, whole)


def _hit_rate(workload: str, scheme: str) -> float:
    return 100 - _share(workload, scheme, "retpolines")


def _longer(folder: str, scheme: str, other: str, *tests: str) -> Estimate:
    """How much longer one scheme takes than another, in %, as a mean over the tests."""
    runs = record.load(stored.RESULTS / folder).schemes
    ours, theirs = runs[scheme].tests, runs[other].tests
    by_test = (
        [100 * (a / b - 1) for a, b in zip(ours[test].by_boot, theirs[test].by_boot, strict=True)]
        for test in tests or ours
    )
    return estimate([fmean(boot) for boot in zip(*by_test, strict=True)])


def _gain(folder: str, *tests: str) -> Estimate:
    return _longer(folder, RETPOLINES, OUTLINE, *tests)


def claims() -> str:
    lebench = FOLDERS["lebench"]
    best = max(stored.series(lebench).tests, key=lambda test: _gain(lebench, test).mean)
    gains = span(_gain(folder).mean for folder in FOLDERS.values())
    gaps = (f"{number(stored.estimate(folder, OUTLINE))}%" for folder in FOLDERS.values())
    rates = [span((_hit_rate(w, scheme) for w in WORKLOADS), ".0f") for scheme in KINDS]
    rows = [
        [
            "Speed-up over retpolines",
            "up to 20%",
            f"{gains}% for a workload, and up to {_gain(lebench, best).mean:.0f}% for a test "
            f"({code(best)})",
            "Yes",
        ],
        ["Gap to no defence", "under 3%", listed(gaps), "Yes"],
        ["Hit rate, inline", "82%", f"{rates[0]}%", "Yes"],
        ["Hit rate, with outline blocks", "96%", f"{rates[1]}%", "Yes"],
    ]
    return markdown.claims(*rows)


def costs() -> str:
    folders = FOLDERS.values()
    rows = [
        [code(scheme), *(number(stored.estimate(folder, scheme)) for folder in folders)]
        for scheme in (RETPOLINES, *KINDS)
    ]
    rows += [
        ["speed-up of `jumpswitch` over retpolines", *(number(_gain(f)) for f in folders)],
        *(
            [
                f"{code(scheme)} against plain `unsafe`",
                *(number(_longer(folder, scheme, UNSAFE)) for folder in folders),
            ]
            for scheme in (OUTLINE, BASELINE)
        ),
    ]
    return table(["in %", *map(workload_name, FOLDERS)], rows)


def hit_rates() -> str:
    rows = (
        [
            workload_name(workload),
            f"{_count(workload, OUTLINE, 'sites_used')}",
            number(10 * _share(workload, OUTLINE, "branches", "instructions")),
            *(number(_hit_rate(workload, scheme)) for scheme in KINDS),
        ]
        for workload in (*WORKLOADS, "call-sites")
    )
    sites = f"sites used, of {_count('lebench', OUTLINE, 'sites'):,}"
    rates = (f"hit %, {code(scheme)}" for scheme in KINDS)
    return table(["workload", sites, "branches in 1,000 kernel instructions", *rates], rows)


def worker() -> str:
    hertz = load_machine().core.clock_mhz * 1e6
    what = {
        "quiet": "Nothing has changed.",
        "relearning": "Some sites start to relearn.",
        "learning": "It is the first of a new workload.",
    }
    epochs = {row["epoch"]: row for row in _rows("worker")}

    def row(name: str) -> list[str]:
        patches, cycles = (
            int(epochs[name][column]) / int(epochs[name]["epochs"])
            for column in ("patches", "cycles")
        )
        return [what[name], f"{patches:.0f}", f"{cycles:,.0f}", f"{100 * cycles / hertz:.4f}"]

    return table(["epoch", "sites patched", "cycles", "% of a core's second"], map(row, what))


def relearning() -> str:
    """Epochs are in one row for as long as the same schemes are nearer to retpolines."""
    epochs = [{name: int(value) for name, value in row.items()} for row in _rows("relearning")]
    schemes = [name for name in epochs[0] if name != "epoch"]

    def state(epoch: dict[str, int]) -> list[bool]:
        middle = (epoch[UNSAFE] + epoch["spot-nopti"]) / 2
        return [epoch[scheme] > middle for scheme in (INLINE, OUTLINE)]

    def row(alike: list[dict[str, int]]) -> list[str]:
        cycles = (f"{median(epoch[scheme] for epoch in alike):,.0f}" for scheme in schemes)
        return [span((epoch["epoch"] for epoch in alike), ".0f"), *cycles]

    rows = (row(list(alike)) for _, alike in groupby(epochs, state))
    return table(["epochs", *map(code, schemes)], rows)


def filters() -> str:
    schemes, tests = (BASELINE, RETPOLINES, *KINDS), stored.series(FILTERS).tests
    rows = (
        [code(test), *(f"{stored.mean(FILTERS, each, 'cycles', test):,.0f}" for each in schemes)]
        for test in tests
    )
    return table(["cycles", *map(code, schemes)], rows)


def other_kinds() -> str:
    def total(what: str, *workloads: str) -> int:
        return sum(_count(workload, OUTLINE, what) for workload in workloads)

    dispatch = span(_share(w, OUTLINE, "dispatch_instructions", "instructions") for w in WORKLOADS)
    notifiers = span((_share(w, OUTLINE, "notifiers_branches") for w in WORKLOADS), ".2f")
    filters_hit = _share("call-sites", OUTLINE, "seccomp_inline", "seccomp_branches")
    left = max(100 - _hit_rate(workload, SEARCH) for workload in (*WORKLOADS, "call-sites"))
    return bullets(
        f"""**Search, for system calls.** Linux 6.1 dispatches them by a tree of comparisons. In
        LEBench, nginx and redis that took {total("system_calls_branches", *WORKLOADS)} indirect
        branches, so there is no retpoline to save. The tree is {dispatch}% of the kernel's
        instructions, and reordering it could save only part of that.""",
        f"""**Registration.** Without a JIT, all filters enter the one interpreter, so
        {number(filters_hit)}% of the {total("seccomp_branches", "call-sites"):,} calls in seccomp's
        loop hit inline. Notifier chains make {notifiers}% of those workloads' indirect
        branches.""",
        f"""**Instance.** Code for each process would save a retpoline only where the shared code
        misses. With search, that is at most {number(left)}% of any workload's branches here.""",
    )


def plain_retpolines() -> str:
    overhead = stored.estimate(FOLDERS["lebench"], "spot-nopti")
    return paragraph(f"With no rehearsal, `spot-nopti` costs {number(overhead)}% on LEBench.")
