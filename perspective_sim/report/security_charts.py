"""What the views leave out, and what they stop."""

from collections.abc import Iterator, Mapping

from perspective_sim.report.chart import Cell, Chart
from perspective_sim.report.collection import Collection
from perspective_sim.results.report import Report
from perspective_sim.studies.audit.report import GadgetReport
from perspective_sim.studies.leaks.matrix import KEY, Matrix
from perspective_sim.studies.survey.report import Survey


def _pivot(report: Report, metric: str, row: str, column: str) -> Mapping[str, Mapping[str, Cell]]:
    """One metric of its tidy table. The row and the column are formats of that table's names."""
    cells: dict[str, dict[str, Cell]] = {}
    for workload, test, scheme, name, value in report.rows():
        names = {"workload": workload, "test": test, "scheme": scheme}
        if name in (metric, "failed"):
            cell = value if name == metric else name
            cells.setdefault(row.format(**names), {})[column.format(**names)] = cell
    return cells


def attack_surface(found: Collection) -> Iterator[Chart]:
    for folder, survey in found.of_kind(Survey):
        yield Chart(
            "attack-surface",
            "Kernel functions left out of the view",
            f"Of {survey.kernel.functions:,}. The paper leaves out 90 to 92% of 28,000 statically, "
            f"and 94 to 96% dynamically. From {folder}.",
            "workload",
            _pivot(survey, "functions_left_out_pct", "{workload}", "{scheme}"),
            "bars",
            "functions left out, %",
        )


def gadgets(found: Collection) -> Iterator[Chart]:
    for folder, study in found.of_kind(GadgetReport):
        yield Chart(
            "gadgets",
            "Potential gadgets blocked, in %",
            "Found by our auditor. ISV++ was pruned with the first audit; the last two columns are "
            "of a second one, and of what it alone found. The paper blocks 78 to 87% of Kasper's "
            f"with a static view, 91 to 93% with a dynamic one and all with ISV++. From {folder}.",
            "view",
            _pivot(study, "gadgets_blocked_pct", "{workload}, {scheme}", "{test}"),
        )


def leaks(found: Collection) -> Iterator[Chart]:
    key = "; ".join(": ".join(line.split(maxsplit=1)) for line in KEY.splitlines())
    for folder, matrix in found.of_kind(Matrix):
        columns = matrix.schemes.items()
        left_out = "".join(f" This engine cannot express {case}." for case in matrix.cannot_express)
        yield Chart(
            f"leaks-{matrix.engine}",
            f"Leak matrix ({matrix.engine})",
            f"{key}.{left_out} From {folder}.",
            "case",
            {c: {n: str(each.cells.get(c, "failed")) for n, each in columns} for c in matrix.cases},
        )
