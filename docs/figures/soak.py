"""How much the ownership checker's soak checked, and what it found."""

from perspective_sim.studies.checker.report import CheckReport

from .markdown import code, number, table
from .stored import RESULTS

# Each row's counter, and the unit in which it is shown.
ROWS = {
    "million instructions modelled": ("instructions-modelled", 10**6),
    "page allocations checked": ("page-allocations", 1),
    "scans of the whole state": ("scans", 1),
    "containers that ended by themselves": ("containers", 1),
    "those of them that failed": ("containers-that-failed", 1),
    "tasks killed for memory": ("oom-kill", 1),
}


def effort() -> str:
    checks = CheckReport.load(RESULTS / "soak").checks
    rows = [
        [heading, *(number(check.effort[counter] / unit, ",.0f") for check in checks.values())]
        for heading, (counter, unit) in ROWS.items()
    ]
    findings = (sum(each.count for each in check.found.values()) for check in checks.values())
    return table(["", *map(code, checks)], [*rows, ["findings", *map(str, findings)]])
