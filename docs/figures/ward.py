"""Ward's costs, beside chapter 3 of Behrens's thesis."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

from perspective_sim.config.workload import EVALUATED
from perspective_sim.report import labels
from perspective_sim.report.paper import SERVERS
from perspective_sim.studies.profile.report import Profile
from perspective_sim.studies.profile.switches import shares_by_view

from . import markdown, stored
from .markdown import code, number, table, workload_name

FOLDER = "ward/broadwell/lebench"
MACHINES = ("broadwell", "ice-lake-server")
NEAR_PCT = 5
THESIS = [
    ["the thesis: Ward", "", "", "4.3", "18 of 30"],
    ["the thesis: Linux-style", "", "19", "nearly 7", ""],
]


def _by_test(scheme: str) -> list[float]:
    return [stored.mean(FOLDER, scheme, test=test) for test in stored.series(FOLDER).tests]


def _near(tests: Sequence[float]) -> str:
    return f"{sum(overhead <= NEAR_PCT for overhead in tests)} of {len(tests)}"


def lebench() -> str:
    def row(scheme: str) -> list[str]:
        tests = _by_test(scheme)
        return [
            code(scheme),
            number(stored.estimate(FOLDER, scheme)),
            number(median(tests)),
            number(1 + max(tests) / 100),
            _near(tests),
        ]

    figures = ["mean overhead, %", "median, %", "worst, times", f"tests within {NEAR_PCT}%"]
    return table(["LEBench on Broadwell", *figures], [*map(row, stored.schemes(FOLDER)), *THESIS])


def _staying(server: str) -> float:
    """The share of its system calls that never switch, in %."""
    profile = Profile.load(stored.RESULTS / "ward/profiles/broadwell/ward" / server)
    return shares_by_view(profile.system_calls)[1]


def workloads() -> str:
    rows = [
        [
            f"{code(scheme)} on {code(machine)}",
            *(number(stored.estimate(f"ward/{machine}/{name}", scheme)) for name in EVALUATED),
        ]
        for machine in MACHINES
        for scheme in stored.schemes(FOLDER)
    ]
    rows.append(["calls that never switch", "", *(number(_staying(name)) for name in SERVERS)])
    return table(["in %", *map(workload_name, EVALUATED)], rows)


def on_gem5() -> str:
    def row(folder: Path) -> list[str]:
        machine = labels.machine_name(stored.series(folder).setting.changes)
        schemes, ran = stored.schemes(FOLDER), stored.schemes(folder)
        costs = (number(stored.mean(str(folder), s)) if s in ran else "" for s in schemes)
        return [f"{workload_name(folder.name)} on {code(machine)}", *costs]

    results = sorted((stored.RESULTS / "ward-gem5").glob("*/*/result.json"))
    headings = ["on gem5, in %", *map(code, stored.schemes(FOLDER))]
    return table(headings, (row(each.parent) for each in results))


def claims() -> str:
    ours, linux = _by_test("ward"), _by_test("ward-linux")
    return markdown.claims(
        [
            "Mitigations on every call are dear: LEBench's median",
            "19",
            number(median(linux)),
            "Yes",
        ],
        [
            f"Ward keeps most tests within {NEAR_PCT}% of no mitigations",
            "18 of 30",
            _near(ours),
            "No (14)",
        ],
        [
            "Its worst test is better than theirs, in times",
            "4.3 and nearly 7",
            f"{1 + max(ours) / 100:.1f} and {1 + max(linux) / 100:.1f}",
            "Barely (14)",
        ],
    )
