"""Linux's mitigations on four processors' latencies."""

from functools import cache
from statistics import geometric_mean

from perspective_sim.config.machine import Mitigations, load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.report import study_charts
from perspective_sim.report.collection import Collection, collect
from perspective_sim.report.series import OVERHEAD, ByTest, Series
from perspective_sim.results.metrics import ALL
from perspective_sim.results.repeats import Estimate

from . import markdown, stored
from .markdown import code, number, table

MACHINES = ("broadwell", "cascade-lake", "ice-lake-server", "zen-3")
INSTRUCTIONS = {
    "cr3_cycles": "writing CR3",
    "verw_cycles": "`verw`",
    "lfence_cycles": "`lfence`",
    "ibpb_cycles": "IBPB",
    "spec_ctrl_cycles": "setting IBRS or SSBD",
}
# The rest is assumed.
IN_THE_THESIS = {
    "broadwell": ("cr3_cycles", "verw_cycles", "lfence_cycles", "ibpb_cycles"),
    "cascade-lake": ("verw_cycles", "lfence_cycles", "ibpb_cycles"),
    "ice-lake-server": ("lfence_cycles", "ibpb_cycles"),
    "zen-3": ("lfence_cycles", "ibpb_cycles"),
    "paper": (),
}


@cache
def _sweep() -> Collection:
    return collect([stored.RESULTS / "processors"])


def _lebench(machine: str) -> Series:
    return stored.series(f"processors/{machine}/lebench")


def _geometric(machine: str, scheme: str, without: tuple[str, ...] = ()) -> Estimate:
    def of_run(run: ByTest) -> float:
        tests = (test for test in run if test != ALL and not test.startswith(without))
        ratios = (1 + run[test][OVERHEAD] / 100 for test in tests)
        return 100 * (geometric_mean(ratios) - 1)

    found = _lebench(machine).derive(scheme, of_run)
    if not isinstance(found, Estimate):
        raise LookupError(f"{scheme} on {machine}: {found or 'it was not run'}")
    return found


def machines() -> str:
    def cell(name: str, costs: Mitigations, key: str) -> str:
        cycles = getattr(costs, key)
        return (
            "\N{EN DASH}"
            if not cycles
            else f"{cycles}"
            if key in IN_THE_THESIS[name]
            else f"({cycles})"
        )

    rows = (
        [code(name), *(cell(name, load_machine(name).mitigations, key) for key in INSTRUCTIONS)]
        for name in IN_THE_THESIS
    )
    return table(["machine", *INSTRUCTIONS.values()], rows)


def breakdown() -> str:
    [chart] = study_charts.processors(_sweep())
    parts = [part for part in study_charts.TAKEN_IN_TURN.values() if part in chart.columns]

    def row(machine: str) -> list[str]:
        [name] = (each for each in chart.rows if each.startswith(f"{machine}, lebench"))
        costs = (chart.number(name, part) for part in parts)
        total = stored.estimate(f"processors/{machine}/lebench", f"linux-{machine}")
        return [code(machine), *(number(cost) if cost else "" for cost in costs), number(total)]

    return table(["machine", *parts, "all"], map(row, MACHINES))


def alone() -> str:
    folders = [f"processors/alone/{workload}" for workload in ("lebench", "nginx")]
    rows = (
        [
            code(scheme),
            load_scheme(scheme).description.removesuffix(", alone"),
            *(number(stored.estimate(folder, scheme)) for folder in folders),
            stored.series(folders[0]).stops_of(scheme),
        ]
        for scheme in stored.schemes(folders[0])
    )
    return table(["scheme", "what it is", "LEBench", "nginx", "stops"], rows, text_columns=(0, 1))


def claims() -> str:
    def defaults(machine: str) -> str:
        return number(_geometric(machine, f"linux-{machine}"))

    with_it, without = (_geometric("broadwell", f"linux-broadwell{end}") for end in ("", "-nopti"))
    rows = [
        ["The defaults are dear on Broadwell", "over 30", defaults("broadwell"), "Yes"],
        [
            "Page-table isolation is a large part",
            "about 10",
            number(with_it.mean - without.mean),
            "Yes",
        ],
        ["They are cheap on Ice Lake Server", "under 3", defaults("ice-lake-server"), "Yes"],
        ["And on Zen 3", "much less than on Broadwell", defaults("zen-3"), "Less so"],
        [
            "The same, without `select`, `poll` and `epoll`",
            "",
            number(_geometric("zen-3", "linux-zen-3", ("select", "poll", "epoll"))),
            "Yes",
        ],
    ]
    return markdown.claims(*rows)
