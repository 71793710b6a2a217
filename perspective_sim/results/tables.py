"""A result as plain text for a terminal."""

import io
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.results import precision, promises
from perspective_sim.results.metrics import ALL, HOLDS, Metrics, of_scheme, other_baselines
from perspective_sim.results.record import SKIPPED, Result
from perspective_sim.results.repeats import Estimate

ByScheme = Mapping[str, Mapping[str, Metrics]]

# Dashes below the headings and no other rule, in ASCII so that any terminal can show it.
UNDER_HEAD = box.Box("    \n" * 2 + " -- \n" + "    \n" * 5, ascii=True)


def render_table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> str:
    table = Table(box=UNDER_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index < text_columns else "right")
    for row in rows:
        table.add_row(*row)
    text = io.StringIO()
    Console(file=text, width=1000, markup=False, emoji=False, color_system=None).print(table)
    return "\n".join([title, *(line.rstrip() for line in text.getvalue().splitlines())])


def heading_of(row: str) -> str:
    """In a table of overheads, whose last row is the mean."""
    return {ALL: "mean", "mean": "mean (test)"}.get(row, row)


def _cell(metrics: Metrics, name: str, style: str) -> str:
    return format(metrics[name], style) if name in metrics else "-"


def _overheads(label: str, figures: ByScheme, stops: Mapping[str, str]) -> str:
    tests = dict.fromkeys(test for by_test in figures.values() for test in by_test if test != ALL)
    others = [scheme for scheme in figures if scheme != UNSAFE]

    def cell(scheme: str, test: str, name: str, style: str) -> str:
        if "failed" in figures.get(scheme, {}).get(ALL, {}):
            return "failed"
        metrics = figures.get(scheme, {}).get(test, {})
        text = _cell(metrics, name, style)
        if name == "overhead_pct" and "overhead_ci_pct" in metrics:
            text = format(Estimate(metrics[name], metrics["overhead_ci_pct"]), style)
        return text + ("*" if metrics.get("converged") == 0 else " ")

    rows = [
        [
            heading_of(test),
            cell(UNSAFE, test, "cycles", ",.0f"),
            *(cell(scheme, test, "overhead_pct", "+.1f") for scheme in others),
        ]
        for test in (*tests, ALL)
    ]
    rows.append([promises.HEADING, *(f"{stops.get(name, '-')} " for name in [UNSAFE, *others])])
    title = f"Overhead against {UNSAFE}, in % ({label})"
    table = render_table(title, ["test", f"{UNSAFE} cycles", *others], rows)
    if any(text.endswith("*") for row in rows for text in row):
        table += "\n* too few samples agreed for K-best, so the least is used"
    return f"{table}\n{promises.key_to(stops.values())}"


def _holds(title: str, heading: str, rows: Mapping[str, Metrics]) -> str:
    counted = (name for metrics in rows.values() for name, value in metrics.items() if value)
    causes = sorted(
        {n for n in counted if n.startswith(HOLDS) and n.endswith("_pki")} - {"holds_pki"}
    )
    columns = {
        name.removeprefix(HOLDS).removesuffix("_pki").replace("_", " "): name for name in causes
    }
    columns |= {"total": "holds_pki", "ISV hit %": "isv_hit_pct", "DSV hit %": "dsv_hit_pct"}
    cells = (
        [row, *(_cell(m, name, ".1f") for name in columns.values())] for row, m in rows.items()
    )
    return render_table(title, [heading, *columns], cells)


def _on_sampling(metrics: Metrics) -> list[str]:
    if not (skipped := metrics.get(SKIPPED)):
        return []
    share = 1 - skipped / metrics["instructions"]
    return [f"The figures are estimated from {share:.1%} of the instructions. --whole times all."]


def beside(neighbours: int) -> str:
    """Words to follow a workload's name."""
    return f" with {neighbours} neighbour{'s' * (neighbours > 1)}" if neighbours else ""


def render(result: Result, *, holds_by_test: bool = True) -> str:
    figures = {scheme: of_scheme(result, scheme) for scheme in result.schemes}
    label = (
        f"{result.workload} {result.size}{beside(len(result.neighbours))}, engine {result.engine}"
    )
    if result.engine == "gem5":
        label += f", {result.machine['memory']['caches']} caches"
    holds = "Holds per 1,000 instructions by cause, and hit rates"

    overall = {scheme: by_test[ALL] for scheme, by_test in figures.items()}
    stops = {scheme: promises.in_words(result, scheme) for scheme in result.schemes}
    notes = [*other_baselines([result]), *precision.in_words(result.goal, result.schemes)]
    notes += _on_sampling(overall.get(UNSAFE, {}))
    overheads = "\n".join([_overheads(label, figures, stops), *notes])
    parts = [overheads, _holds(f"{holds} ({label})", "scheme", overall)]
    for scheme, by_test in figures.items():
        if holds_by_test and "isv_hit_pct" in by_test[ALL]:
            totals = result.schemes[scheme].totals
            parts.append(
                _holds(f"{holds}, under {scheme} ({label})", "test", by_test)
                + f"\nAn ISV entry has {totals['isv_entry_bits']} bits,"
                + f" and a DSV entry {totals['dsv_entry_bits']}."
            )
    return "\n\n".join(parts) + "\n"
