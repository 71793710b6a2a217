"""How many potential gadgets each kind of view blocks, and how fast a view is to audit."""

from functools import cache
from statistics import fmean

from perspective_sim.studies.audit.report import VIEWS, GadgetReport

from .markdown import code, listed, number, paragraph, span, table, workload_name
from .stored import RESULTS

KINDS = ("mds", "port", "cache")  # in the paper's order


@cache
def report() -> GadgetReport:
    return GadgetReport.load(RESULTS / "paper/gadget-study")


def figures(view: str, which: str, metric: str = "gadgets_blocked_pct") -> dict[str, float]:
    """By workload. `which` is a test of the study's results.csv, such as a kind of gadget."""
    return {w: value for w, *names, value in report().rows() if names == [which, view, metric]}


def blocked_span(view: str) -> str:
    return span((share for kind in KINDS for share in figures(view, kind).values()), ".0f")


def found() -> str:
    study = report()
    assert study.covered
    kinds = listed(f"{study.found[kind]:,} {code(kind)}" for kind in KINDS)
    return paragraph(
        f"""The first audit covers {study.covered.functions:,} of the kernel's
        {study.kernel.functions:,} functions, and finds {sum(study.found.values()):,} potential
        gadgets: {kinds}. The second finds {sum(study.found_by_second.values()):,}, of which
        {sum(study.new_in_second.values()):,} are new."""
    )


def blocked() -> str:
    def row(workload: str) -> list[str]:
        by_kind = (
            " / ".join(number(figures(view, kind)[workload], ".0f") for kind in KINDS)
            for view in VIEWS
        )
        unseen = (number(figures("++", which)[workload]) for which in ("second", "new"))
        return [workload_name(workload), *by_kind, *unseen]

    headings = ["workload", *VIEWS, "++, of the second audit", "++, of its new gadgets"]
    published = ["the paper, of 1,533", "78 to 87", "91 to 93", "100", "", ""]
    return table(headings, [*map(row, report().workloads), published])


def speed_ups() -> str:
    def cell(ratios: list[float]) -> str:
        return f"{fmean(ratios):.2f} ({span(ratios, '.2f')})"

    rows = (
        [
            workload_name(name),
            cell([race.speed_up(race.whole_gadgets) for race in each.races]),
            cell([race.speed_up(race.whole_gadgets_inside) for race in each.races]),
        ]
        for name, each in report().workloads.items()
    )
    against = ["against all that the unbounded audit finds", "against its finds inside the view"]
    return table(["workload", *against], rows)
