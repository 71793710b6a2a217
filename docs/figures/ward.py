"""Ward's costs, beside chapter 3 of Behrens's thesis."""

from statistics import median

from perspective_sim.studies.profile.report import Profile
from perspective_sim.studies.profile.switches import shares_by_view

from . import stored
from .markdown import code, number, table

FOLDER = "ward/broadwell/lebench"
NEAR_PCT = 5
THESIS = [
    ["the thesis: Ward", "", "", "4.3", "18 of 30"],
    ["the thesis: Linux-style", "", "19", "nearly 7", ""],
]


def lebench() -> str:
    def row(scheme: str) -> list[str]:
        tests = [stored.mean(FOLDER, scheme, test=test) for test in stored.series(FOLDER).tests]
        return [
            code(scheme),
            number(stored.estimate(FOLDER, scheme)),
            number(median(tests)),
            number(1 + max(tests) / 100),
            f"{sum(overhead <= NEAR_PCT for overhead in tests)} of {len(tests)}",
        ]

    figures = ["mean overhead, %", "median, %", "worst, times", f"tests within {NEAR_PCT}%"]
    return table(["LEBench on Broadwell", *figures], [*map(row, stored.schemes(FOLDER)), *THESIS])


def servers() -> str:
    profiles = map(Profile.load, sorted((stored.RESULTS / "ward/profiles").iterdir()))
    rows = ([each.workload, number(shares_by_view(each.system_calls)[1])] for each in profiles)
    return table(["server", "its system calls that never switch, %"], rows)
