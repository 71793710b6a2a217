"""PIBE: what its hardenings cost, what its passes remove, and Perspective on its kernel."""

from collections.abc import Iterator
from functools import cache
from statistics import geometric_mean

from perspective_sim.report.series import OVERHEAD
from perspective_sim.results.metrics import ALL
from perspective_sim.studies.branches.report import Branches, BranchReport
from perspective_sim.studies.branches.sites import KINDS, Kind
from perspective_sim.studies.survey.report import Survey

from . import markdown, stored
from .markdown import code, listed, number, paragraph, table
from .stored import RESULTS
from .survey import COVERED, LEFT_OUT

# By the suffix of the schemes: the paper's Table 6, without and with its optimisation.
HARDENINGS = {
    "": ("none", 0.0, -6.6),
    "-retpolines": ("retpolines", 20.2, 1.3),
    "-returns": ("return retpolines", 63.4, 3.7),
    "-lvi": ("LVI-CFI", 61.9, 1.8),
    "-all": ("all three", 149.1, 10.6),
}
# With the paper's overhead (Table 5) and growth of the image (Table 12).
BUDGETS = {
    "lto-all": ("nothing", "149.1", ""),
    "pibe-all-promotion": ("promotion alone", "133.1", "0.4"),
    "pibe-all-99": ("inlining 99%", "28.0", "4.8"),
    "pibe-all": ("inlining 99.9999%, lax", "10.6", "32.7"),
}
LEBENCH = "pibe/main/lebench"
NGINX = "pibe/server/nginx"


def _overhead(scheme: str, folder: str = LEBENCH) -> str:
    return "0" if scheme == "lto" else number(stored.estimate(folder, scheme))


def _geometric(scheme: str) -> str:
    if scheme == "lto":
        return "0"
    tests = (test for test in stored.series(LEBENCH).tests if test != ALL)
    ratios = (1 + stored.mean(LEBENCH, scheme, OVERHEAD, test) / 100 for test in tests)
    return number(100 * (geometric_mean(ratios) - 1))


@cache
def _branches(scheme: str) -> Branches:
    found = BranchReport.load(RESULTS / "pibe/branches").schemes[scheme]
    if found.error:
        raise LookupError(f"{scheme} failed: {found.error}")
    return found


def hardenings() -> str:
    def cells(scheme: str, published: float) -> list[str]:
        return [_overhead(scheme), _geometric(scheme), number(published)]

    rows = (
        [name, *cells(f"lto{suffix}", plain), *cells(f"pibe{suffix}", optimised)]
        for suffix, (name, plain, optimised) in HARDENINGS.items()
    )
    further = ("geometric", "the paper")
    return table(["hardening", "`lto-*`", *further, "`pibe-*`", *further], rows)


def budgets() -> str:
    def row(scheme: str, words: str, overhead: str, growth: str) -> list[str]:
        found, plain = _branches(scheme), _branches("lto-all")
        forward = [each.total("call").runs + each.total("jump").runs for each in (found, plain)]
        shares = (forward[0] / forward[1], found.total("return").runs / plain.total("return").runs)
        return [
            code(scheme),
            words,
            _overhead(scheme),
            overhead,
            number(100 * (found.code_bytes / plain.code_bytes - 1)),
            growth,
            *(number(100 * share) for share in shares),
        ]

    headings = ["scheme", "optimisation", "overhead", "the paper", "more code", "the paper"]
    rows = (row(scheme, *rest) for scheme, rest in BUDGETS.items())
    return table([*headings, "indirect branches run", "returns run"], rows, (0, 1))


def unprotected() -> str:
    schemes = ("lto", "lto-all", "pibe-all")

    def cell(found: Branches, kind: Kind) -> str:
        return f"{found.unprotected(kind).sites:,} of {found.total(kind).sites:,}"

    rows = ([code(name), *(cell(_branches(name), kind) for kind in KINDS)] for name in schemes)
    found = _branches("pibe-all")
    places = listed(code(place) for each in found.escaped.values() for place in each)
    runs = sum(found.unprotected(kind).runs for kind in KINDS)
    return "\n\n".join(
        [
            table(["unprotected", "indirect calls", "indirect jumps", "returns"], rows),
            paragraph(f"Those of `pibe-all` are at {places}. LEBench runs them {runs:,} times."),
        ]
    )


def with_perspective() -> str:
    def row(name: str) -> list[str]:
        return [code(name), _overhead(name), _overhead(f"perspective-{name}")]

    rows = map(row, ("lto", "lto-all", "pibe", "pibe-all"))
    return table(["kernel", "alone", "with Perspective"], rows)


def on_nginx() -> str:
    plain, optimised = (_overhead(name, NGINX) for name in ("lto-all", "pibe-all"))
    return paragraph(
        f"""nginx is not in the profile. All three hardenings cost it {plain}% on `lto`, and
        {optimised}% on the kernel that was optimised for LEBench. In that experiment the paper's
        nginx loses 51.7% and 6.0% of its throughput."""
    )


def views() -> str:
    def rows(kernel: str) -> Iterator[list[str]]:
        survey = Survey.load(RESULTS / f"pibe/survey-{kernel}")
        figures = {(view, metric): value for _, _, view, metric, value in survey.rows()}
        for view in ("static --direct", "static", "dynamic"):
            kept = survey.workloads["lebench"].views[view].functions
            shares = (number(figures[view, metric]) for metric in (LEFT_OUT, COVERED))
            yield [code(kernel), code(view), f"{kept:,}", *shares]

    headings = ["kernel", "LEBench's view", "functions", "left out, %", "of a run, %"]
    return table(headings, [*rows("lto"), *rows("pibe")], (0, 1))


def claims() -> str:
    def row(claim: str, suffix: str, verdict: str) -> list[str]:
        _, plain, optimised = HARDENINGS[suffix]
        ours = f"{_geometric(f'lto{suffix}')} to {_geometric(f'pibe{suffix}')}"
        return [claim, f"{number(plain)} to {number(optimised)}", ours, verdict]

    found = _branches("pibe-all")
    bare = ", ".join(str(found.unprotected(kind).sites) for kind in ("call", "jump"))
    return markdown.claims(
        row("The optimisation makes retpolines nearly free", "-retpolines", "Yes"),
        row("It takes most of the cost of all three hardenings away", "-all", "Yes, but less (11)"),
        row("With no hardening, it speeds the kernel up", "", "Yes"),
        ["Few indirect calls and jumps stay unprotected", "41 to 170, 5", bare, "Yes"],
        [
            "A profile of system calls serves nginx too, with all three",
            "51.7 to 6.0, of its throughput",
            " to ".join(
                number(stored.throughput_lost([NGINX], scheme))
                for scheme in ("lto-all", "pibe-all")
            ),
            "No (12)",
        ],
    )
